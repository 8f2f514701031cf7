//! The daemon as a process: signals, priority, limits and the service manager.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::photo::*;
use crate::support::{Library, assert_success, wait_until};

fn list_worker_pids(pid: u32) -> Vec<String> {
    let read_status = |entry: &fs::DirEntry| fs::read_to_string(entry.path().join("status")).unwrap_or_default();
    let children = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(|entry| read_status(entry).contains(&format!("PPid:\t{pid}\n")));
    children.map(|child| child.file_name().into_string().unwrap()).collect()
}

fn list_thread_and_worker_ids(pid: u32) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    threads.map(|thread| thread.file_name().into_string().unwrap()).chain(list_worker_pids(pid)).collect()
}

/// Returns the output of `program -p id`, or `None` if the process has exited.
fn query_process(program: &str, id: &str) -> Option<String> {
    let output = Command::new(program).args(["-p", id]).env("LC_ALL", "C").output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

#[test]
fn daemon_and_workers_use_idle_priority_and_thread_limit() {
    let library = Library::new();
    library.write_config(&[], "threads = 1");
    library.add_photos("red", 20, |seed| draw_plain(RED, seed));
    let daemon = library.start_daemon();
    let list_affinity_masks = || {
        let masks =
            list_thread_and_worker_ids(daemon.child.id()).into_iter().filter_map(|id| query_process("taskset", &id));
        let mut masks: Vec<String> = masks.map(|text| text.split_whitespace().last().unwrap().into()).collect();
        masks.dedup();
        masks
    };
    // Only the main thread is checked, because some of the others belong to the web server.
    for id in list_worker_pids(daemon.child.id()).into_iter().chain([daemon.child.id().to_string()]) {
        assert!(query_process("chrt", &id).is_none_or(|policy| policy.contains("SCHED_IDLE")));
        assert!(query_process("ionice", &id).is_none_or(|class| class == "idle\n"));
    }
    assert!(!list_worker_pids(daemon.child.id()).is_empty());
    let limited_masks = list_affinity_masks();
    assert!(
        limited_masks.len() == 1 && ["1", "2", "4", "8"].contains(&limited_masks[0].trim_matches(['0', ','])),
        "{limited_masks:?}"
    );

    library.write_config(&[], "");
    daemon.send_signal(Signal::HUP);
    let test_affinity = query_process("taskset", &std::process::id().to_string()).unwrap();
    wait_until("the affinity limit is removed", || {
        list_affinity_masks() == [test_affinity.split_whitespace().last().unwrap()]
    });
}

#[test]
fn sighup_reloads_config_unless_invalid() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    library.add_photo("drafts/b.png", &draw_plain(RED, 2));
    let daemon = library.start_daemon();
    library.wait_for_photos(&["a.png", "drafts/b.png"]);
    library.write_config(&[], "thraeds = 1");
    daemon.send_signal(Signal::HUP);
    wait_until("the log names the invalid key", || daemon.read_log().contains("thraeds"));
    library.add_photo("c.png", &draw_plain(RED, 3));
    library.wait_for_photos(&["a.png", "c.png", "drafts/b.png"]);

    library.write_config(&["capture"], "library.exclude = ['drafts']\nlearning.vocabulary = false");
    daemon.send_signal(Signal::HUP);
    library.wait_for_photos(&["a.png", "c.png"]);
    library.wait_for_rows("SELECT count(*) FROM annotations", &["0"]);
    library.wait_for_rows("SELECT name FROM plugin WHERE name = 'capture'", &["capture"]);
    assert_eq!(library.count_toy_extractions(), 3);
    assert!(library.run_command(&["status"]).contains("http://127.0.0.1:"));

    library.write_config(&[], "page.enabled = false");
    daemon.send_signal(Signal::HUP);
    wait_until("the web server has stopped", || library.get_status()["page"].is_null());
    assert!(daemon.stop().success());
}

#[test]
fn second_daemon_fails_with_pid_of_first() {
    let library = Library::new();
    let daemon = library.start_daemon();
    library.run_shell_script("ln -s photogloss.db alias.db");
    for arguments in [&["run"][..], &["run", "--db", "../alias.db"]] {
        assert!(library.run_failing_command(arguments).contains(&format!("as process {}", daemon.child.id())));
    }
    drop(daemon);
    assert!(library.get_status()["daemon"].is_null(), "a killed daemon leaves no lock behind");
    library.start_daemon();
}

#[test]
fn daemon_sends_systemd_ready_watchdog_and_stopping() {
    let library = Library::new();
    let path = library.home.join("notify");
    let socket = UnixDatagram::bind(&path).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    let receive_message = || {
        let mut message = [0; 256];
        let length = socket.recv(&mut message).unwrap();
        String::from_utf8_lossy(&message[..length]).trim().to_owned()
    };

    // systemd sets `WATCHDOG_PID` to the service's PID.
    let mut command = library.wrap_command("sh", &["-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh"], &["run", "."]);
    let mut daemon = library.spawn_daemon(command.env("NOTIFY_SOCKET", path).env("WATCHDOG_USEC", "1000000"));
    assert_eq!(
        [receive_message(), receive_message(), receive_message(), receive_message()],
        ["READY=1", "WATCHDOG=1", "WATCHDOG=1", "WATCHDOG=1"]
    );
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    while receive_message() != "STOPPING=1" {}
    assert!(daemon.0.wait().unwrap().success(), "{}", library.read_log());
}

#[test]
fn help_manual_and_completions_list_same_commands() {
    let library = Library::new();
    let help = library.run_command(&["--help"]);
    let command_lines = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let commands =
        command_lines.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let scripts = ["bash", "zsh", "fish"].map(|shell| library.run_command(&["completions", shell]));
    assert_success(Command::new("bash").args(["-n", "-c", &scripts[0]]));
    library.run_command(&["manual", "../man"]);
    for command in commands.filter(|&command| command != "help") {
        assert!(library.home.join(format!("man/photogloss-{command}.1")).exists(), "{command}");
        assert!(library.run_command(&["manual"]).contains(&format!("photogloss\\-{command}")));
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
    assert!(help.contains("photogloss index ~/Pictures"));
    assert!(!library.run_command(&["label", "--help"]).contains("--backup"));
    assert!(fs::read_to_string(library.home.join("man/photogloss-label.1")).unwrap().contains("other\\-dog.jpg"));
}
