//! Exclusion and deletion erase the stored data.

use std::fs;

use crate::support::photo::*;
use crate::support::{Library, wait_until};

const PATHS_QUERY: &str = "SELECT path FROM photos ORDER BY 1";

/// Caches a thumbnail of each size for every picture, as the web server does.
fn cache_thumbnails(library: &Library) {
    fs::create_dir_all(library.home.join("photogloss.db.thumbnails")).unwrap();
    for name in
        library.query_rows("SELECT hex(pixel_hash) || column1 FROM picture, (VALUES ('-448.jpg'), ('-2048.jpg'))")
    {
        fs::write(library.home.join("photogloss.db.thumbnails").join(name), "JPEG").unwrap();
    }
}

fn count_thumbnails(library: &Library) -> usize {
    fs::read_dir(library.home.join("photogloss.db.thumbnails")).unwrap().count()
}

#[test]
fn exclusions_handle_symlinks_normalization_case_and_brackets() {
    let library = Library::new();
    let patterns = [
        "~/Pictures/private",
        "~/pictures/Second/*",
        "Priv\u{e9}",
        "U\u{308}BER",
        "[secret]",
        "[2019] {trip}",
        "x[0-4].png",
        "~/outside/hidden",
    ];
    library.write_config(&[], &format!("library.exclude = ['{}']", patterns.join("', '")));
    let excluded = ["private", "second", "Prive\u{301}", "\u{fc}ber", "[secret]", "[2019] {trip}", "../outside/hidden"];
    for (seed, directory) in excluded.iter().chain(&["s", "../outside/shown"]).enumerate() {
        library.add_photo(format!("{directory}/a.png"), &draw_plain(RED, seed as u64));
    }
    ["x3.png", "x5.png"].iter().for_each(|name| drop(library.add_photo(name, &draw_plain(BLUE, 1))));
    library.run_shell_script(
        "ln -s photos Pictures; ln -s ../outside photos/linked; ln -s private/a.png photos/favourite.png",
    );
    library.run_command(&["index", "../Pictures", "private"]);
    assert_eq!(library.query_rows("SELECT path FROM file ORDER BY 1"), ["linked/shown/a.png", "s/a.png", "x5.png"]);
}

#[test]
fn exclusion_erases_all_data_except_labels() {
    let library = Library::new();
    library.add_photo("kept.png", &draw_plain(BLUE, 1));
    library.add_photos("Hideaway/red", 3, |seed| draw_plain(RED, seed));
    library.add_photo("../disk/Hideaway/offline.png", &draw_plain(GREEN, 1));
    fs::write(library.resolve_path("Hideaway/red0.png.xmp"), build_xmp(&["Confidential"], None, "Unmentionable"))
        .unwrap();
    library.run_command(&["index", ".", "../disk"]);
    library.run_command(&["label", "mine", "Hideaway/red0.png"]);
    cache_thumbnails(&library);
    library.run_shell_script(
        "cd backups; cp * photogloss-labels-2001-01-01-0.backup.csv; touch -d 2001-01-01 *-0.backup.csv",
    );
    library.run_shell_script("rm photos/Hideaway/red2.png; mv disk photos/.away");
    library.index_photos();
    let secrets = ["Hideaway", "Confidential", "Unmentionable"];
    assert!(secrets.iter().all(|secret| !library.find_stored_text(secret).is_empty()));

    library.write_config(&[], "library.exclude = ['hideaway']");
    library.index_photos();
    secrets.iter().for_each(|secret| assert_eq!(library.find_stored_text(secret), [""; 0], "{secret}"));
    for table in ["feature", "prediction", "signature"] {
        let column = if table == "feature" { "id & 0xffffffff" } else { "picture_id" };
        assert_eq!(library.query_value::<i64>(&format!("SELECT count(DISTINCT {column}) FROM {table}")), 1, "{table}");
    }
    assert_eq!((library.query_value::<i64>("SELECT count(*) FROM picture"), count_thumbnails(&library)), (2, 2));

    library.write_config(&[], "");
    library.index_photos();
    assert_eq!(library.query_rows("SELECT path FROM labels WHERE concept = 'mine'"), ["Hideaway/red0.png"]);
    assert_eq!(library.list_annotated_photos("tomato").len(), 2);
}

#[test]
fn deletion_erases_thumbnails_and_metadata_but_offline_disk_does_not() {
    let library = Library::new();
    let names = library.add_photos("red", 40, |seed| draw_plain(RED, seed));
    for (index, name) in names.iter().enumerate() {
        let (keyword, caption) =
            if index % 8 == 3 { ("Hushhush", "Unmentionable") } else { ("Public", "An ordinary day") };
        fs::write(library.resolve_path(format!("{name}.xmp")), build_xmp(&[keyword], None, &caption.repeat(20)))
            .unwrap();
    }
    library.add_photo("../disk/offline.png", &draw_plain(GREEN, 1));
    library.run_command(&["index", ".", "../disk"]);
    cache_thumbnails(&library);
    library.run_shell_script("mv disk photos/.away");
    let daemon = library.start_daemon();
    names.iter().skip(3).step_by(8).for_each(|name| fs::remove_file(library.resolve_path(name)).unwrap());
    wait_until("the thumbnails are deleted", || count_thumbnails(&library) == 2 * 36);
    library.wait_for_rows("SELECT name FROM concepts WHERE NOT built_in", &["Public"]);
    for secret in ["Hushhush", "hushhush", "Unmentionable"] {
        wait_until(&format!("{secret} is erased"), || library.find_stored_text(secret).is_empty());
    }
    assert!(daemon.stop().success());
}

#[test]
fn format_2_concept_names_are_purged_from_shared_text_cache() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.index_photos();
    let cache = rusqlite::Connection::open(library.home.join("cache/texts.db")).unwrap();
    cache.execute("INSERT INTO vector VALUES ('toy 1 48', 'a photo of a Confidential.', x'00')", []).unwrap();
    library.search_photos(&["tomato"]);
    assert_eq!(library.find_stored_text("Confidential"), [""; 0]);
}

#[test]
fn caches_of_other_programs_are_skipped_and_bundles_are_not_written() {
    let library = Library::new();
    library.write_config(&[], "sidecars.write = true");
    let originals = [
        "Aperture.aplibrary/Masters/2012",
        "Lightroom Library.lrlibrary/0a1b/originals/2020",
        "Photos Library.photoslibrary/originals/0",
        "iPhoto Library/Originals/2009",
    ];
    let ordinary = ["immich/library/admin", "photoprism/originals", "trip/cache", "trip/thumbs", "untagged"];
    let caches = [
        "Aperture.aplibrary/Previews/2012",
        "Aperture.aplibrary/Thumbnails",
        "Lightroom Library.lrlibrary/0a1b/previews",
        "Photos Library.photoslibrary/resources/derivatives/masters",
        "Photos Library.photoslibrary/scopes/cloudsharing",
        "iPhoto Library/Data/2009",
        "iPhoto Library.photolibrary/Thumbnails",
        "immich/thumbs/ab/cd",
        "old immich/thumbs/ab",
        "photoprism/storage/cache/thumbnails/0/1",
        "photoprism/storage/sidecar/2020",
        "tagged/deep",
    ];
    for (seed, directory) in originals.iter().chain(&ordinary).chain(&caches).enumerate() {
        library.add_photo(format!("{directory}/a.png"), &draw_plain(RED, seed as u64));
    }
    let write_cache_tag = "echo 'Signature: 8a477f597d28d172789f06886806bc55' >";
    library.run_shell_script(&format!("cd photos; touch immich/thumbs/.immich untagged/CACHEDIR.TAG; mkdir 'old immich/encoded-video'; {write_cache_tag} tagged/CACHEDIR.TAG"));
    library.add_photo("Takeout/Bin/a.png", &draw_plain(BLUE, 1));
    fs::write(library.resolve_path("Takeout/Bin/a.png.json"), r#"{"title": "a.png", "trashed": true}"#).unwrap();
    library.index_photos();
    let mut expected: Vec<String> =
        originals.iter().chain(&ordinary).map(|directory| format!("{directory}/a.png")).collect();
    expected.sort();
    assert_eq!(library.query_rows(PATHS_QUERY), expected);
    library.run_command(&["sidecars", "write"]);
    let has_sidecar = |directory: &&str| library.resolve_path(format!("{directory}/a.png.xmp")).exists();
    assert!(ordinary.iter().all(has_sidecar) && !originals.iter().any(has_sidecar));

    let _daemon = library.start_daemon();
    library.run_shell_script(&format!("{write_cache_tag} photos/trip/CACHEDIR.TAG"));
    library.wait_for_rows("SELECT count(*) FROM picture", &["7"]);
}
