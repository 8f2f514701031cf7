#!/usr/bin/env bash
# Installs photogloss into a temporary folder, as a user gets it, and runs the main job there.
#   check.sh deb    from the Debian package
#   check.sh git    with `cargo install --git`, from this repository's last commit
# PHOTOGLOSS_CACHE names a model cache to use. Without it, the model is downloaded.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

case ${1:-} in
deb)
    dpkg-deb --extract "$("$checkout/packaging/deb.sh")" "$work"
    test -s "$work/usr/share/doc/photogloss/LICENSE-WordNet"
    test -s "$work/usr/share/man/man1/photogloss.1.gz"
    source=$work/usr/lib/photogloss/plugins/
    ;;
git)
    cargo install --locked --git "file://$checkout" --rev "$(git -C "$checkout" rev-parse HEAD)" --root "$work/usr" \
        --target-dir "${CARGO_TARGET_DIR:-$checkout/target}" photogloss
    source="built in"
    ;;
*)
    echo "usage: $0 deb|git" >&2
    exit 2
    ;;
esac

mkdir "$work/photos"
cp "$checkout"/crates/media/src/tests/fixtures/card.* "$work/photos"
echo "cache_dir = '${PHOTOGLOSS_CACHE:-}'" >"$work/config.toml"
cd "$work"
photogloss() { "$work/usr/bin/photogloss" --config config.toml --db photogloss.db "$@"; }
expect() { jq --slurp --exit-status --arg source "$source" "$1" >/dev/null || { echo "failed: $1" >&2 && exit 1; }; }

photogloss index photos
# shellcheck disable=SC2016 # $source is jq's.
photogloss plugins --json | expect 'length >= 9 and all(.trouble == null and (.source | startswith($source)))'
photogloss search --json "a test card" | expect 'length > 0'
photogloss sql --json "SELECT * FROM concepts WHERE state = 'zero-shot'" | expect 'length > 500'
photogloss status --json | expect '.[0].photos == 3 and .[0].problems == 0'
echo "photogloss works when installed from $1"
