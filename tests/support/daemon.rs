//! The daemon as a child process of a test.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};

use super::{Library, wait_until};

impl Library {
    /// Starts the daemon on `photos/`, and waits for its first training pass.
    pub fn start_daemon(&self) -> Daemon {
        let log = self.home.join("daemon.log");
        let mut command = self.build_command(&["run", self.photos.to_str().unwrap()]);
        let daemon = Daemon {
            child: command.current_dir(&self.home).stderr(fs::File::create(&log).unwrap()).spawn().unwrap(),
            log,
        };
        wait_until("the daemon has started", || {
            let status = self.get_status();
            status["daemon"].is_number() && status["learned_at"].is_string()
        });
        daemon
    }
}

pub struct Daemon {
    pub child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn read_log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn send_signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }

    /// Sends `SIGSTOP`, and returns once every thread has stopped.
    pub fn suspend(&self) {
        let process_id = rustix::process::Pid::from_child(&self.child);
        self.send_signal(rustix::process::Signal::STOP);
        rustix::process::waitpid(Some(process_id), rustix::process::WaitOptions::UNTRACED).unwrap();
    }

    pub fn stop(mut self) -> ExitStatus {
        self.send_signal(rustix::process::Signal::TERM);
        self.child.wait().unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("daemon log:\n{}", self.read_log());
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
