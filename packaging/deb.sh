#!/usr/bin/env bash
# Builds the Debian package into target/debian, and prints its path. Needs dpkg-dev and jq.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

cargo build --release --locked -p photogloss
metadata=$(cargo metadata --locked --format-version 1 --filter-platform "$(rustc --print host-tuple)")
target=$(jq -r .target_directory <<<"$metadata")
version=$(jq -r '.packages[] | select(.name == "photogloss") | .version' <<<"$metadata")
plugins=$(jq -r '.packages[] | select(.source == null) | .targets[] | select(.kind | index("cdylib")) | .name' <<<"$metadata")

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
usr=$root/usr
program=$usr/bin/photogloss
doc=$usr/share/doc/photogloss

install -Ds "$target/release/photogloss" "$program"
for plugin in $plugins; do
    install -Ds -m 644 "$target/release/deps/lib$plugin.so" "$usr/lib/photogloss/plugins/${plugin#photogloss_}.so"
done
install -D -m 644 -t "$usr/include" plugins/sdk/include/photogloss.h
install -D -m 644 -t "$doc" config.toml docs/*.md LICENSE-* plugins/*/data/LICENSE-* src/search/query/LICENSE-SCOWL

"$program" manual "$usr/share/man/man1"
gzip -9n "$usr"/share/man/man1/*
"$program" completions bash | install -D -m 644 /dev/stdin "$usr/share/bash-completion/completions/photogloss"
"$program" completions zsh | install -D -m 644 /dev/stdin "$usr/share/zsh/vendor-completions/_photogloss"
"$program" completions fish | install -D -m 644 /dev/stdin "$usr/share/fish/vendor_completions.d/photogloss.fish"

cat >"$doc/copyright" <<END
photogloss is licensed under MIT OR Apache-2.0: see LICENSE-MIT and LICENSE-APACHE in this folder.
Its text plugin holds data from WordNet 3.0: see LICENSE-WordNet.
Its geocoder holds data from GeoNames and others: see LICENSE-gazetteer.
Its query parser holds a word list from SCOWL: see LICENSE-SCOWL.
The notices of the Rust crates that it is built from are in third-party-notices.gz.
END
jq -r '.packages[] | select(.source) | [.manifest_path, "\(.name) \(.version): \(.license)"] | @tsv' <<<"$metadata" |
    while IFS=$'\t' read -r manifest title; do
        printf '\n======== %s\n\n' "$title"
        find "${manifest%/*}" -maxdepth 2 -type f \
            \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' \) -exec cat {} +
    done | gzip -9n >"$doc/third-party-notices.gz"

mkdir "$root/DEBIAN"
# dpkg-shlibdeps insists on this file.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O "$program" "$usr"/lib/photogloss/plugins/*)
cat >"$root/DEBIAN/control" <<END
Package: photogloss
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-photogloss <photogloss@localhost>}
Installed-Size: $(du -sk "$usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}
Recommends: ca-certificates, ffmpeg, procps
Section: graphics
Priority: optional
Description: keeps a personal photo library annotated
 photogloss watches folders of photos, annotates them with concepts, and learns
 your own keywords from a few examples. The results are in a SQLite database.
END

mkdir -p "$target/debian"
package=$target/debian/photogloss_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group --build "$root" "$package" >&2
echo "$package"
