//! Commands that run photogloss or another program in a library's environment.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;

use super::Library;

/// Runs `command`, asserts that it succeeds, and returns its stdout and stderr.
pub fn assert_success(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}: {stdout}{stderr}");
    (stdout, stderr)
}

impl Library {
    /// Returns a photogloss command that runs in `photos/`, so that photo names are valid relative paths.
    pub fn build_command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_photogloss"));
        command.arg("--config").arg(self.home.join("config.toml")).args(arguments).stdin(Stdio::null());
        command.current_dir(if self.photos.is_dir() { &self.photos } else { &self.home });
        command.env("HOME", &self.home).env("HF_HUB_OFFLINE", "1");
        for variable in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"] {
            command.env_remove(variable);
        }
        command
    }

    /// Returns a command for `program` with the library's environment variables and no `--config`.
    pub fn build_program_command(&self, program: impl AsRef<OsStr>) -> Command {
        let (photogloss, mut command) = (self.build_command(&[""; 0]), Command::new(program));
        for (name, value) in photogloss.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.current_dir(&self.home);
        command
    }

    /// Returns `program` with `options`, followed by the photogloss command line for `arguments`. It runs in `photos/`.
    pub fn wrap_command(&self, program: &str, options: &[&str], arguments: &[&str]) -> Command {
        let (inner, mut outer) = (self.build_command(arguments), self.build_program_command(program));
        outer.args(options).arg(inner.get_program()).args(inner.get_args()).current_dir(&self.photos);
        outer
    }

    /// Runs `script` with `sh -e` in `home`, and asserts that it succeeds.
    pub fn run_shell_script(&self, script: &str) {
        assert_success(Command::new("sh").args(["-ec", script]).current_dir(&self.home));
    }

    /// Asserts that the command succeeds, and returns its stdout.
    pub fn run_command(&self, arguments: &[&str]) -> String {
        let Output { status, stdout, stderr } = self.build_command(arguments).output().unwrap();
        assert!(status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    /// Asserts that the command fails, and returns its stderr.
    pub fn run_failing_command(&self, arguments: &[&str]) -> String {
        let Output { status, stderr, .. } = self.build_command(arguments).output().unwrap();
        assert!(!status.success(), "expected {arguments:?} to fail");
        String::from_utf8(stderr).unwrap()
    }

    pub fn run_json_command(&self, arguments: &[&str]) -> Vec<Value> {
        self.run_command(&[&["--json"], arguments].concat())
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn index_photos(&self) {
        self.run_command(&["index", self.photos.to_str().unwrap()]);
    }

    /// Runs `label CONCEPT PHOTO… FLAG…`.
    pub fn label_photos(&self, concept: &str, photos: &[String], flags: &[&str]) {
        self.run_command(
            &[&["label", concept], &photos.iter().map(String::as_str).collect::<Vec<_>>()[..], flags].concat(),
        );
    }

    /// Returns the photo names in rank order.
    pub fn search_photos(&self, arguments: &[&str]) -> Vec<String> {
        self.run_json_command(&[&["search"], arguments].concat())
            .iter()
            .map(|hit| self.strip_photos_directory(hit["path"].as_str().unwrap()))
            .collect()
    }

    /// Asserts that `query` matches exactly `expected`, which is sorted.
    #[track_caller]
    pub fn assert_matches(&self, query: &str, expected: &[&str]) {
        let mut names = self.search_photos(&["--limit", "0", "--", query]);
        names.sort();
        assert_eq!(names, expected, "{query}");
    }

    /// Returns the output of `status --json`, or null if the database does not exist yet.
    pub fn get_status(&self) -> Value {
        serde_json::from_slice(&self.build_command(&["status", "--json"]).output().unwrap().stdout).unwrap_or_default()
    }

    /// Returns the path of the latest label backup, which is empty if there is none.
    pub fn get_backup_path(&self) -> PathBuf {
        self.get_status()["backup"].as_str().unwrap_or_default().into()
    }
}
