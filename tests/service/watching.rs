//! File events, and rescans where events are lost or unavailable.

use std::fs;

use rustix::process::Signal;

use crate::helpers::{ChildGuard, run_in_namespace};
use crate::support::photo::*;
use crate::support::{Library, wait_until};

fn wait_for_status_text(library: &Library, text: &str) {
    wait_until(&format!("`status` prints {text}"), || library.run_command(&["status"]).contains(text));
}

#[test]
fn exceeding_watch_limit_falls_back_to_polling() {
    run_in_namespace(|| {
        // This limit applies only to the namespace.
        fs::write("/proc/sys/user/max_inotify_watches", "1").unwrap();
        let library = Library::new();
        library.write_config(&[], "library.poll_period = '1s'");
        library.add_photo("unwatched/a.png", &draw_plain(RED, 1));
        let _daemon = library.start_daemon();
        wait_for_status_text(&library, "max_user_watches");
        library.add_photo("unwatched/b.png", &draw_plain(RED, 2));
        library.wait_for_photos(&["unwatched/a.png", "unwatched/b.png"]);
    });
}

#[test]
fn event_queue_overflow_triggers_rescan() {
    let library = Library::new();
    library.add_photo("quiet/a.png", &draw_plain(RED, 1));
    let daemon = library.start_daemon();
    daemon.suspend();
    let queue_capacity: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    let files = ["x", "y"].map(|name| fs::File::create(library.resolve_path(name)).unwrap());
    (0..queue_capacity + 1000).for_each(|index| files[index % 2].set_len(index as u64).unwrap());
    library.add_photo("quiet/b.png", &draw_plain(RED, 2));
    daemon.send_signal(Signal::CONT);
    library.wait_for_photos(&["quiet/a.png", "quiet/b.png"]);
    wait_for_status_text(&library, "queue of file events");
}

#[test]
fn network_share_is_polled() {
    let library = Library::new();
    library.write_config(&[], "library.poll_period = '1s'");
    let photo = library.add_photo("share/a.png", &draw_plain(RED, 1));
    // A write through a hard link in another directory raises no event here, which simulates a remote write.
    fs::hard_link(photo, library.home.join("elsewhere.png")).unwrap();
    let _daemon = library.spawn_daemon(&mut library.build_network_share_command("0x6969", &["run", "."]));
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato'", &["share/a.png"]);
    wait_for_status_text(&library, "network share");
    draw_plain(BLUE, 2).save(library.home.join("elsewhere.png")).unwrap();
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'whale'", &["share/a.png"]);
}

#[test]
fn log_file_in_a_watched_directory_causes_no_loop() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    let log_path = library.resolve_path("photogloss.log");
    let _daemon =
        ChildGuard(library.build_command(&["run", "."]).stderr(fs::File::create(&log_path).unwrap()).spawn().unwrap());
    let count_lines =
        || fs::read_to_string(&log_path).unwrap().lines().filter(|line| line.starts_with("read ")).count();
    wait_until("the photo is logged", || count_lines() == 1);
    // In a feedback loop, each log write would trigger another log line.
    for iteration in 0..4 {
        fs::write(library.resolve_path(format!("{iteration}.txt")), "no photo").unwrap();
        wait_until("the file is skipped", || {
            library.get_status()["skipped"] == iteration + 2 && library.get_status()["pending"] == 0
        });
    }
    assert_eq!(count_lines(), 1);
}
