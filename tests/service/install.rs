//! `service`, with mocks of `systemctl` and `launchctl`.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::helpers::{get_mode, run_in_namespace, set_mode};
use crate::support::photo::*;
use crate::support::{Library, assert_success};

/// Contains every character that a unit file or a property list must escape.
const SPECIAL_NAME: &str = "my 100% \"$HOME\" <&> \\.db";

/// Logs its arguments. A job stays loaded for two `print`s after `bootout`, and one that names `bad.db` does not start.
const MOCK_MANAGER: &str = r#"#!/bin/sh
echo "${0##*/}" "$@" >> ~/calls
case "$*" in
    bootout*) echo 2 > ~/polls ;;
    print*) polls=$(cat ~/polls); echo $((polls - 1)) > ~/polls; [ "$polls" -gt 0 ] ;;
    bootstrap* | *" enable "*) for file; do :; done; ! grep -q bad.db "$file" ;;
esac
"#;

/// Returns a photogloss command without `--config`, with the mocks first in `PATH`.
fn create_command(library: &Library, arguments: &[&str]) -> Command {
    let bin_directory = library.home.join("bin");
    fs::create_dir_all(&bin_directory).unwrap();
    for name in ["systemctl", "launchctl"].into_iter().filter(|name| !bin_directory.join(name).exists()) {
        fs::write(library.home.join("mock"), MOCK_MANAGER).unwrap();
        // A child process writes the executable, so that no other test's fork inherits a descriptor to it.
        library.run_shell_script(&format!("cp mock bin/{name}"));
        set_mode(bin_directory.join(name), 0o755);
    }
    let mut command = library.build_program_command(env!("CARGO_BIN_EXE_photogloss"));
    command.args(arguments).env("PATH", format!("{}:{}", bin_directory.display(), std::env::var("PATH").unwrap()));
    command
}

fn take_calls(library: &Library) -> String {
    let calls = fs::read_to_string(library.home.join("calls")).unwrap_or_default();
    fs::write(library.home.join("calls"), "").unwrap();
    calls
}

fn get_database_path(library: &Library) -> String {
    let (status, _) = assert_success(&mut create_command(library, &["status", "--json"]));
    serde_json::from_str::<serde_json::Value>(&status).unwrap()["database"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs systemd-analyze"]
fn units_pass_systemd_analyze() {
    let library = Library::new();
    let unit = library.home.join("photogloss.service");
    for (scope, flags) in [("--user", &[][..]), ("--system", &["--system", "--user", "daemon"])] {
        let arguments = [&["--db", SPECIAL_NAME, "service", "install", "--dry-run", "photos"], flags].concat();
        fs::write(&unit, assert_success(&mut create_command(&library, &arguments)).0).unwrap();
        let mut verify_command = library.build_program_command("systemd-analyze");
        let (output, diagnostics) =
            assert_success(verify_command.args([scope, "verify"]).arg(&unit).env("XDG_RUNTIME_DIR", &library.home));
        assert!(!(output + &diagnostics).contains("photogloss"), "{diagnostics}");
    }
    // The exposure is in tenths: an unprotected service has 96.
    assert_success(Command::new("systemd-analyze").args(["security", "--offline=true", "--threshold=30"]).arg(unit));
}

#[test]
fn dry_run_prints_unit_and_changes_nothing() {
    let library = Library::new();
    let (unit, steps) = assert_success(&mut create_command(
        &library,
        &["--db", SPECIAL_NAME, "service", "install", "--dry-run", "photos"],
    ));
    assert!(unit.contains(r#"/my 100%% \"$$HOME\" <&> \\.db" "run""#), "{unit}");
    assert!(["Type=notify", "WatchdogSec=", "IOSchedulingClass=idle"].iter().all(|line| unit.contains(line)));
    assert!(steps.contains("would run `systemctl --user enable --now /"), "{steps}");
    assert!([".config", ".cache", SPECIAL_NAME, "calls"].iter().all(|name| !library.home.join(name).exists()));
    assert!(
        !create_command(&library, &["service", "install", "--dry-run", "no-such"]).output().unwrap().status.success()
    );
}

#[test]
fn user_service_is_installed_discovered_and_uninstalled() {
    let library = Library::new();
    library.add_photo("a.png", &draw_plain(RED, 1));
    assert_success(&mut create_command(&library, &["--config", "config.toml", "service", "install", "photos"]));
    let file = library.home.join(".config/systemd/user/photogloss.service");
    let calls = format!("systemctl --user daemon-reload\nsystemctl --user enable --now {}\n", file.display());
    assert_eq!(take_calls(&library), calls);
    assert_eq!(Path::new(&get_database_path(&library)), library.database);

    let unit = fs::read_to_string(&file).unwrap();
    let start_command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let daemon = library.spawn_daemon(
        library.build_program_command("sh").args(["-c", &format!("exec {start_command}")]).current_dir("/"),
    );
    library.wait_for_rows("SELECT path FROM annotations WHERE concept = 'tomato'", &["a.png"]);
    drop(daemon);

    assert_success(&mut create_command(&library, &["service", "uninstall"]));
    assert_eq!(
        take_calls(&library),
        "systemctl --user disable --now photogloss.service\nsystemctl --user daemon-reload\n"
    );
    assert!(!file.exists() && library.database.exists());
    for command in [&["status"][..], &["service", "uninstall"]] {
        assert!(!create_command(&library, command).output().unwrap().status.success());
    }
}

#[test]
fn reinstall_keeps_database_path_unless_overridden() {
    let library = Library::new();
    library.run_shell_script("mkdir more");
    assert_success(&mut create_command(&library, &["--db", "x.db", "service", "install", "photos"]));
    assert_success(&mut create_command(&library, &["service", "install", "more"]));
    assert_eq!(Path::new(&get_database_path(&library)), library.home.join("x.db"));
    assert_eq!(assert_success(&mut create_command(&library, &["folders"])).0.lines().count(), 2);
    let unit = fs::read_to_string(library.home.join(".config/systemd/user/photogloss.service")).unwrap();
    assert!(unit.contains(r#"/x.db" "run""#), "{unit}");

    assert_success(&mut create_command(&library, &["--db", "y.db", "service", "install"]));
    assert_eq!(Path::new(&get_database_path(&library)), library.home.join("y.db"));
}

#[test]
fn system_service_is_installed_and_discovered() {
    run_in_namespace(|| {
        let library = Library::new();
        library.run_shell_script(
            "for path in /etc /var/lib /var/cache; do mount -t tmpfs -o mode=755 private $path; done",
        );
        fs::write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n").unwrap();
        assert_success(&mut create_command(&library, &["service", "install", "--system", "--user", "root", "photos"]));
        assert!(take_calls(&library).ends_with("--system enable --now /etc/systemd/system/photogloss.service\n"));
        let unit = fs::read_to_string("/etc/systemd/system/photogloss.service").unwrap();
        assert!(unit.contains("User=root\n") && unit.contains("ReadWritePaths=\"-/var/lib/photogloss\""), "{unit}");
        assert!(unit.contains("CapabilityBoundingSet=CAP_DAC_READ_SEARCH\n"), "{unit}");
        library.write_config(&[], "sidecars.write = true");
        let install_arguments =
            ["--config", "config.toml", "service", "install", "--system", "--user", "root", "--dry-run"];
        assert!(
            assert_success(&mut create_command(&library, &install_arguments))
                .0
                .contains("CapabilityBoundingSet=CAP_DAC_OVERRIDE ")
        );
        assert_eq!(get_mode("/var/lib/photogloss"), 0o700);
        assert_eq!(get_database_path(&library), "/var/lib/photogloss/photogloss.db");
        assert_success(&mut create_command(&library, &["service", "uninstall", "--system"]));
        assert!(!Path::new("/etc/systemd/system/photogloss.service").exists());
    });
}

#[test]
fn launchd_install_writes_property_list() {
    let library = Library::new();
    assert_success(&mut create_command(
        &library,
        &["--db", SPECIAL_NAME, "service", "install", "--manager", "launchd"],
    ));
    let file = library.home.join("Library/LaunchAgents/photogloss.plist");
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    assert_eq!(take_calls(&library), format!("launchctl bootstrap {domain} {}\n", file.display()));
    let text = fs::read_to_string(&file).unwrap();
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let property_list = roxmltree::Document::parse_with_options(&text, options).unwrap();
    let array = property_list.descendants().find(|node| node.has_tag_name("array")).unwrap();
    let arguments: Vec<_> = array.children().filter(|node| node.is_element()).filter_map(|node| node.text()).collect();
    assert_eq!(arguments[1..], ["--db", library.home.join(SPECIAL_NAME).to_str().unwrap(), "run"]);

    let stop_calls = format!("launchctl bootout {domain}/photogloss\n")
        + &format!("launchctl print {domain}/photogloss\n").repeat(3);
    assert_success(&mut create_command(&library, &["service", "install", "--manager", "launchd"]));
    assert_eq!(take_calls(&library), format!("{stop_calls}launchctl bootstrap {domain} {}\n", file.display()));
    assert_success(&mut create_command(&library, &["service", "uninstall", "--manager", "launchd"]));
    assert_eq!(take_calls(&library), stop_calls);
}

#[test]
fn failed_install_rolls_back_to_previous_service() {
    let managers = [
        ("systemd", ".config/systemd/user/photogloss.service", "disable"),
        ("launchd", "Library/LaunchAgents/photogloss.plist", "bootout"),
    ];
    for (manager, definition, stop_verb) in managers {
        let library = Library::new();
        let try_install = |database| {
            let arguments = ["--db", database, "service", "install", "--manager", manager];
            create_command(&library, &arguments).output().unwrap().status.success()
        };
        let read_files =
            || [definition, ".config/photogloss/service.toml"].map(|name| fs::read(library.home.join(name)).ok());
        assert!(!try_install("bad.db"));
        assert_eq!(read_files(), [None, None]);
        assert!(take_calls(&library).contains(stop_verb));

        assert!(try_install("good.db"));
        let (expected_files, start_calls) = (read_files(), take_calls(&library));
        assert!(!try_install("bad.db"));
        assert_eq!(read_files(), expected_files);
        assert!(take_calls(&library).rsplit_once(stop_verb).unwrap().1.ends_with(&start_calls));
    }
}

#[test]
fn systemd_recreates_the_cache_of_a_system_service() {
    let arguments = ["service", "install", "--dry-run", "--system", "--user", "daemon"];
    let (unit, _) = assert_success(&mut create_command(&Library::new(), &arguments));
    assert!(unit.contains("\nCacheDirectory=photogloss\nCacheDirectoryMode=0700\n"), "{unit}");
}
