//! Linux-only helpers: namespaces, permissions and fault injection.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command};

use crate::support::photo::{RED, draw_plain};
use crate::support::{Library, compile_shared_library, wait_until};

/// Re-executes the calling test as root in new user and mount namespaces, and calls `test` there.
/// If namespaces are unavailable the test is skipped, unless `PHOTOGLOSS_NEEDS_NAMESPACES` is set.
pub fn run_in_namespace(test: impl FnOnce()) {
    const NAMESPACE_VARIABLE: &str = "PHOTOGLOSS_IN_NAMESPACE";
    if std::env::var_os(NAMESPACE_VARIABLE).is_some() {
        return test();
    }
    let build_unshare_command = |program: &Path| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "--propagation=private"]).arg(program).env(NAMESPACE_VARIABLE, "1");
        command
    };
    if !build_unshare_command(Path::new("true")).status().is_ok_and(|status| status.success()) {
        assert!(std::env::var_os("PHOTOGLOSS_NEEDS_NAMESPACES").is_none(), "user namespaces are unavailable");
        return eprintln!("skipped: user namespaces are unavailable");
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = build_unshare_command(&std::env::current_exe().unwrap()).args(["--exact", &name]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
}

pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn get_mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

/// Compiles `faulty.c` as the plugin `name`, with each of `macros` passed to `-D`.
pub fn compile_faulty_plugin(name: &str, macros: &[&str]) -> Vec<u8> {
    let flags: Vec<String> =
        macros.iter().map(|definition| format!("-D{definition}")).chain([format!("-DNAME=\"{name}\"")]).collect();
    compile_shared_library(include_str!("faulty.c"), &flags.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Returns a library with `red0.png` to `red2.png` indexed.
pub fn create_indexed_library() -> Library {
    let library = Library::new();
    library.add_photos("red", 3, |seed| draw_plain(RED, seed));
    library.index_photos();
    library
}

/// Kills the child process on drop.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

impl Library {
    /// Returns a command without capabilities, so that file permissions apply to a namespace's root user.
    pub fn build_unprivileged_command(&self, arguments: &[&str]) -> Command {
        let (photogloss, mut command) = (self.build_command(arguments), self.build_program_command("setpriv"));
        command.arg("--bounding-set=-all").arg(photogloss.get_program()).args(photogloss.get_args());
        command
    }

    /// Returns a command for which `statfs` reports the file system type `magic` for directories named `share`.
    pub fn build_network_share_command(&self, magic: &str, arguments: &[&str]) -> Command {
        self.build_preloaded_command(include_str!("statfs.c"), &format!("MAGIC={magic}"), arguments)
    }

    /// Returns a command that preloads the C `source`, compiled with `-D{definition}`.
    pub fn build_preloaded_command(&self, source: &str, definition: &str, arguments: &[&str]) -> Command {
        let mock = self.home.join("mock.so");
        fs::write(&mock, compile_shared_library(source, &[&format!("-D{definition}")])).unwrap();
        let mut command = self.build_command(arguments);
        command.env("LD_PRELOAD", mock);
        command
    }

    /// Spawns `command`, and waits until `status` reports a daemon. [`Library::read_log`] returns its stderr.
    pub fn spawn_daemon(&self, command: &mut Command) -> ChildGuard {
        let process = ChildGuard(command.stderr(File::create(self.home.join("daemon.log")).unwrap()).spawn().unwrap());
        wait_until("the daemon has started", || self.get_status()["daemon"].is_number());
        process
    }

    pub fn read_log(&self) -> String {
        fs::read_to_string(self.home.join("daemon.log")).unwrap()
    }
}

/// Installs `reporter.c` as `name`. `fields` overrides its declaration, and `describe` is the body of that function.
pub fn install_reporter(library: &Library, name: &str, scope: &str, fields: &str, describe: &str) {
    let describe = describe.replace('\n', " ");
    let macros = format!(
        "#define NAME \"{name}\"\n#define SCOPE PHOTOGLOSS_SCOPE_{scope}\n#define FIELDS {fields}\n#define DESCRIBE {describe}\n"
    );
    library.install_plugin(&format!("{name}.so"), &compile_shared_library(&(macros + include_str!("reporter.c")), &[]));
}
