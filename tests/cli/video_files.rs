//! Video files: their containers, metadata and faults, and Live Photos.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::photo::*;
use crate::support::scene::draw_scene;
use crate::support::video::draw_subject;
use crate::support::{Library, assert_success};

fn index_in_zone(library: &Library, zone: &str) {
    assert_success(library.build_command(&["index", "."]).env("TZ", zone));
}

/// Adds a two-second video with `tags`, each as `key=value`.
fn add_tagged_video(library: &Library, name: &str, tags: &[&str]) {
    let options =
        Vec::from_iter(tags.iter().flat_map(|tag| ["-metadata", tag]).chain(["-movflags", "use_metadata_tags"]));
    library.add_video(name, &[draw_scene(name.bytes().map(u64::from).sum())], 2, &options);
}

fn add_dated_photo(library: &Library, name: &str, time: &str) {
    library.add_photo(name, &draw_plain(GREY, name.bytes().map(u64::from).sum()));
    library.write_attribute_sidecar(name, &format!("exif:DateTimeOriginal='{time}'"));
}

#[test]
fn every_container_gives_the_size_the_duration_and_the_later_scene() {
    let library = Library::new();
    let videos: [(&str, &[&str]); 11] = [
        ("-i concat:a|b [0].mp4", &[]),
        ("a.3gp", &["-c:v", "libx264"]),
        ("a.avi", &["-c:v", "mjpeg", "-pix_fmt", "yuvj420p"]),
        ("a.mkv", &["-preset", "fast"]),
        ("a.mov", &["-preset", "fast"]),
        ("a.mts", &["-c:v", "libx264", "-preset", "fast", "-vf", "fps=30", "-g", "30"]),
        ("a.webm", &[]),
        ("anamorphic.mp4", &["-vf", "fps=5,scale=160:240,setsar=2"]),
        ("mislabelled.jpg", &["-f", "mp4"]),
        ("one-key-frame.mp4", &["-g", "999"]),
        ("recording.webm", &["-live", "1"]),
    ];
    for ((name, options), seed) in videos.into_iter().zip(0..) {
        library.add_video(name, &[draw_subject(GREY, seed), draw_subject(BLUE, seed)], 4, options);
    }
    library.index_photos();
    assert_eq!(library.query_rows("SELECT * FROM problems"), [""; 0]);
    let sql = "SELECT p.path, media_type, width, height, round(duration_seconds), taken_at, video_offset_seconds >= 4
               FROM photos p LEFT JOIN annotations ON photo_id = id AND concept = 'whale' ORDER BY 1";
    assert_eq!(library.query_rows(sql), videos.map(|(name, _)| format!("{name}|video|320|240|8||1")));
}

#[test]
fn metadata_comes_from_the_container_and_from_sidecars() {
    let library = Library::new();
    add_tagged_video(
        &library,
        "apple.mov",
        &[
            "creation_time=2021-07-04T10:00:00Z",
            "com.apple.quicktime.creationdate=2021-07-04T19:00:00+0900",
            "com.apple.quicktime.location.ISO6709=+35.6895+139.6917+040.000/",
            "com.apple.quicktime.make=Apple",
            "com.apple.quicktime.model=iPhone 12",
            "com.apple.quicktime.keywords=Trip, Quay",
        ],
    );
    add_tagged_video(&library, "gopro.mp4", &["creation_time=2021-08-04T10:00:00Z", "make=GoPro"]);
    add_tagged_video(
        &library,
        "samsung.mp4",
        &["creation_time=2021-09-04T10:00:00Z", "com.samsung.android.utc_offset=-0500"],
    );
    add_tagged_video(&library, "utc.mp4", &["creation_time=2021-10-04T00:00:00Z", "location=+00.0000+000.0000/"]);
    add_tagged_video(&library, "VID_20211104_153000.mp4", &["creation_time=2021-11-04T10:00:02Z"]);
    add_tagged_video(&library, "takeout.mp4", &[]);
    let json = r#"{"title": "takeout.mp4", "photoTakenTime": {"timestamp": "1600000000"}, "geoData": {"latitude": 48.1, "longitude": 11.6}}"#;
    fs::write(library.resolve_path("takeout.mp4.supplemental-metadata.json"), json).unwrap();
    add_tagged_video(&library, "xmp.mp4", &["creation_time=2021-12-04T10:00:00Z"]);
    library.write_sidecar("xmp.mp4", &["Regatta"], Some("1999-05-06"));
    index_in_zone(&library, "XYZ-2");
    assert_eq!(
        library.query_rows("SELECT path, taken_at, latitude, camera, country FROM photos ORDER BY 1"),
        [
            "VID_20211104_153000.mp4|2021-11-04T15:30:00|||",
            "apple.mov|2021-07-04T19:00:00|35.6895|Apple iPhone 12|Japan",
            "gopro.mp4|2021-08-04T10:00:00||GoPro|",
            "samsung.mp4|2021-09-04T05:00:00|||",
            "takeout.mp4|2020-09-13T14:26:40|48.1||Germany",
            "utc.mp4|2021-10-04T02:00:00|||",
            "xmp.mp4|1999-05-06T12:00:00|||",
        ]
    );
    assert_eq!(
        library.query_rows("SELECT path, concept FROM labels ORDER BY 1, 2"),
        ["apple.mov|Quay", "apple.mov|Trip", "xmp.mp4|Regatta"]
    );
}

#[test]
fn video_sorts_beside_the_photos_of_its_minute() {
    let library = Library::new();
    for (name, time) in [
        ("a-utc.mp4", "2020-01-01T12:30"),
        ("b-local.mp4", "2020-02-01T14:30"),
        ("c-abroad.mp4", "2020-03-01T03:00"),
        ("d0002.mp4", "2020-04-01T20:30"),
        ("e-alone.mp4", "2020-05-01T09:30"),
    ] {
        add_tagged_video(&library, name, &[&format!("creation_time={time}:00Z")]);
    }
    index_in_zone(&library, "XYZ-2");
    // The photos arrive later.
    for (name, time) in [
        ("a.png", "2020-01-01T14:30:20"),
        ("b.png", "2020-02-01T14:30:20"),
        ("c.png", "2020-03-01T08:11:00+09:00"),
        ("d0001.png", "2020-04-01T14:29:40"),
        ("e.png", "2020-05-01T16:30:00"),
    ] {
        add_dated_photo(&library, name, time);
    }
    index_in_zone(&library, "XYZ-2");
    assert_eq!(
        library.query_rows("SELECT substr(taken_at, 12, 5) FROM photos WHERE media_type = 'video' ORDER BY path"),
        ["14:30", "14:30", "12:00", "14:30", "11:30"]
    );
}

#[test]
fn live_photo_is_one_item_while_its_still_exists() {
    let library = Library::new();
    let add_jpeg = |name: &str, seed: u64, edit: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        let path = library.add_photo(name, &draw_scene(seed));
        fs::write(&path, edit(fs::read(&path).unwrap())).unwrap();
    };
    let insert_identifier = |identifier: &'static [u8; 5]| {
        // The first directory points to the EXIF directory, which has only Apple's maker note.
        let exif = [
            b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x87\x69\0\x04\0\0\0\x01\0\0\0\x1A\0\0\0\0".as_slice(),
            b"\0\x01\x92\x7C\0\x07\0\0\0\x26\0\0\0\x2C\0\0\0\0",
            b"Apple iOS\0\0\x01MM\0\x01\0\x11\0\x02\0\0\0\x06\0\0\0\x20\0\0\0\0",
            identifier,
            b"\0",
        ];
        move |jpeg: Vec<u8>| insert_segment(&jpeg, 0xe1, &exif.concat())
    };
    add_tagged_video(&library, "renamed.mov", &["com.apple.quicktime.content.identifier=AAAAA"]);
    library.index_photos();
    library.run_command(&["label", "mine", "renamed.mov"]);

    add_jpeg("a.jpg", 1, &insert_identifier(b"AAAAA"));
    add_jpeg("b.jpg", 2, &insert_identifier(b"BBBBB"));
    library.write_attribute_sidecar("b.jpg", "exif:DateTimeOriginal='2020-01-01T10:00:00'");
    add_tagged_video(
        &library,
        "b.mov",
        &["com.apple.quicktime.content.identifier=CCCCC", "creation_time=2020-01-01T10:00:00Z"],
    );
    for (photo, video, time) in
        [("c.png", "c.MOV", "10:00:01"), ("d.MP.png", "d.mp4", "09:59:58"), ("e.png", "e.mov", "10:03:00")]
    {
        add_dated_photo(&library, photo, "2020-01-01T15:30:00");
        add_tagged_video(&library, video, &[&format!("creation_time=2020-01-01T{time}Z")]);
    }
    add_jpeg("motion.jpg", 3, &|jpeg| {
        [jpeg, b"MotionPhoto_Data".into(), fs::read(library.resolve_path("b.mov")).unwrap()].concat()
    });
    library.index_photos();
    let sql = "SELECT path, live_video_path FROM photos ORDER BY 1";
    let others = ["b.jpg|", "b.mov|", "c.png|c.MOV", "d.MP.png|d.mp4", "e.mov|", "e.png|", "motion.jpg|"];
    assert_eq!(library.query_rows(sql), [&["a.jpg|renamed.mov"], &others[..]].concat());
    assert_eq!(library.list_annotated_photos("mine"), ["a.jpg"]);
    assert!(library.run_command(&["show", "c.MOV"]).contains("c.png"));
    assert_eq!(library.get_status()["skipped"], 0);

    fs::remove_file(library.resolve_path("a.jpg")).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows(sql), [&others[..], &["renamed.mov|"]].concat());
    assert_eq!(library.list_annotated_photos("mine"), ["renamed.mov"]);
}

#[test]
fn faulty_videos_get_a_problem_row_until_they_are_complete() {
    let library = Library::new();
    let scenes = [draw_scene(1), draw_scene(2)];
    for (name, options) in
        [("a.avi", &[][..]), ("a.mkv", &[]), ("a.mp4", &[]), ("fast.mp4", &["-movflags", "faststart"])]
    {
        library.add_video(name, &scenes, 4, options);
    }
    library.run_shell_script(
        "cp -r photos whole; cd photos
         for name in *; do truncate --size $(($(stat --format %s $name) / 2)) $name; done
         for name in sound.mp4 music.m4a; do ffmpeg -v error -f lavfi -i sine -t 1 $name; done
         printf '#EXTM3U\\n#EXT-X-TARGETDURATION:8\\n#EXTINF:8,\\n../whole/a.mp4\\n#EXT-X-ENDLIST\\n' > playlist.mp4
         touch empty.mov",
    );
    library.index_photos();
    let sql = "SELECT path, substr(reason, 1, 22) FROM problems ORDER BY 1";
    let lasting =
        ["empty.mov|the file is empty", "playlist.mp4|the file is named like", "sound.mp4|the file has no video "];
    let mut expected =
        Vec::from(["a.avi", "a.mkv", "a.mp4", "fast.mp4"].map(|name| format!("{name}|the video is truncated")));
    expected.extend(lasting.map(String::from));
    expected.sort();
    assert_eq!(library.query_rows(sql), expected);
    assert!(library.run_failing_command(&["show", "sound.mp4"]).contains("no video stream"));

    library.run_shell_script("cp whole/* photos");
    library.index_photos();
    assert_eq!(
        (library.query_rows(sql), &library.get_status()["photos"]),
        (lasting.map(String::from).into(), &4.into())
    );
}

#[test]
fn videos_wait_for_ffmpeg_and_survive_one_that_hangs() {
    let library = Library::new();
    library.write_config(&[], "worker.timeout = '5s'");
    library.add_video("clip.mp4", &[draw_subject(RED, 1)], 2, &[]);
    library.add_photo("photo.png", &draw_plain(RED, 1));
    let directory = library.home.join("bin");
    fs::create_dir(&directory).unwrap();
    let build_command = |arguments: &[&str]| {
        let mut command = library.build_command(arguments);
        command.env("PATH", &directory);
        command
    };
    assert_success(&mut build_command(&["index", "."]));
    assert_eq!(library.list_annotated_photos("tomato"), ["photo.png"]);
    let (status, _) = assert_success(&mut build_command(&["status"]));
    assert!(status.contains("1 video for ffmpeg") && status.contains("install"), "{status}");
    assert!(
        String::from_utf8(build_command(&["show", "clip.mp4"]).output().unwrap().stderr).unwrap().contains("ffmpeg")
    );

    for (script, expected) in
        [("#!/missing/sh\n", "cannot start ffprobe"), ("#!/bin/sh\nexec /bin/sleep 600\n", "ffprobe was stopped")]
    {
        for program in ["ffmpeg", "ffprobe"] {
            fs::write(directory.join(program), script).unwrap();
            fs::set_permissions(directory.join(program), fs::Permissions::from_mode(0o755)).unwrap();
        }
        assert_success(&mut build_command(&["index", "."]));
        let reason: String = library.query_value("SELECT reason FROM problems");
        assert!(reason.starts_with(expected), "{reason}");
    }

    library.write_config(&[], "");
    library.index_photos();
    assert_eq!(library.list_annotated_photos("tomato"), ["clip.mp4", "photo.png"]);
    assert_eq!((&library.get_status()["waiting_videos"], &library.get_status()["problems"]), (&0.into(), &0.into()));

    // Without ffmpeg, an indexed video keeps its annotations.
    library.run_shell_script("rm bin/*; touch photos/clip.mp4");
    assert_success(&mut build_command(&["index", "."]));
    assert_eq!(library.list_annotated_photos("tomato"), ["clip.mp4", "photo.png"]);
}

#[test]
fn sparse_video_of_20_gigabytes_is_indexed() {
    let library = Library::new();
    library.add_video("large.mp4", &[draw_subject(RED, 1)], 2, &[]);
    let (path, padding) = (library.resolve_path("large.mp4"), 20_000_000_000_u64);
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, [&bytes, b"\0\0\0\x01free".as_slice(), &padding.to_be_bytes()].concat()).unwrap();
    fs::File::options().write(true).open(&path).unwrap().set_len(bytes.len() as u64 + padding).unwrap();
    library.index_photos();
    assert_eq!(library.query_rows("SELECT size_bytes / 1000000000, duration_seconds FROM photos"), ["20|2"]);
}

#[test]
fn annotations_of_a_video_are_written_to_its_sidecar() {
    let library = Library::new();
    library.add_video("clip.mp4", &[draw_subject(RED, 1)], 2, &[]);
    let bytes = fs::read(library.resolve_path("clip.mp4")).unwrap();
    library.index_photos();
    library.run_command(&["sidecars", "write"]);
    assert!(fs::read_to_string(library.resolve_path("clip.mp4.xmp")).unwrap().contains("tomato"));
    library.index_photos();
    assert_eq!(library.query_rows("SELECT * FROM labels"), [""; 0]);
    assert_eq!(fs::read(library.resolve_path("clip.mp4")).unwrap(), bytes);
}
