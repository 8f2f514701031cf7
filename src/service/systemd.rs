//! The systemd unit. See systemd.service(5) and systemd.exec(5).

use anyhow::{Result, ensure};

use super::{Job, ManagerCommands, build_command};
use crate::config::directories::AppDirectories;

const UNIT: &str = "photogloss.service";

const COMMON_DIRECTIVES: &str = "\
ExecReload=kill -HUP $MAINPID
Restart=on-failure
RestartSec=30
# Idle priority makes everything slow on a busy machine.
TimeoutStartSec=5min
WatchdogSec=15min
KillMode=mixed
# A worker that runs out of memory costs one photo.
OOMPolicy=continue

# The daemon takes the idle CPU policy itself, for all but its page.
Nice=19
IOSchedulingClass=idle
CPUWeight=1
IOWeight=1

NoNewPrivileges=yes
LockPersonality=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
";

/// A user's manager could apply these only in a user namespace, which hides who owns a plugin.
const SYSTEM_DIRECTIVES: &str = "\
PrivateDevices=yes
PrivateTmp=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHome=read-only
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
ProtectSystem=strict
# The cache may be deleted at any time, and the sandbox cannot create it.
CacheDirectory=photogloss
CacheDirectoryMode=0700
";

pub(super) fn get_commands(system: bool, app_directories: &AppDirectories) -> ManagerCommands {
    let scope = if system { "system" } else { "user" };
    let systemctl = |arguments: &[&str]| build_command(&[&["systemctl", &format!("--{scope}")], arguments].concat());
    let file = app_directories.config.with_file_name("systemd").join(scope).join(UNIT);
    ManagerCommands {
        // By its path, since the manager may not have this shell's XDG_CONFIG_HOME.
        start: vec![systemctl(&["daemon-reload"]), systemctl(&["enable", "--now", &file.to_string_lossy()])],
        file,
        stop: systemctl(&["disable", "--now", UNIT]),
        is_loaded: None,
        after_removal: vec![systemctl(&["daemon-reload"])],
    }
}

pub(super) fn format_unit(job: &Job) -> Result<String> {
    let program = &job.command[0];
    ensure!(
        !program.contains(['\'', '"', '\\']),
        "systemd runs no program with a quote or backslash in its path: {program}"
    );
    // Variables are expanded in the arguments, but not in the program's path.
    let arguments = job.command[1..].iter().map(|argument| format!(" {}", quote_word(&argument.replace('$', "$$"))));
    let command = quote_word(program) + &arguments.collect::<String>();
    let environment =
        format_directives("Environment", job.environment.iter().map(|(name, value)| format!("{name}={value}")));
    let (sandbox, target) = match &job.user {
        None => (String::new(), "default"),
        Some(user) => {
            // With the dash, a directory may be missing: its disk is unplugged, or the cache was deleted.
            let writable_directories = format_directives(
                "ReadWritePaths",
                job.writable_directories.iter().map(|directory| format!("-{directory}")),
            );
            // Root needs these to read other users' photos, and to give them sidecars that they own.
            let capability = match (user == "root", job.writes_sidecars) {
                (true, true) => "CAP_DAC_OVERRIDE CAP_CHOWN CAP_FOWNER",
                (true, false) => "CAP_DAC_READ_SEARCH",
                (false, _) => "",
            };
            (
                format!("User={user}\nCapabilityBoundingSet={capability}\n{SYSTEM_DIRECTIVES}{writable_directories}"),
                "multi-user",
            )
        }
    };
    let scope = if job.user.is_some() { "" } else { " --user" };
    Ok(format!(
        "# Written by `photogloss service install`, which replaces it. `systemctl{scope} edit` makes changes that last.\n\
         [Unit]\nDescription=photogloss photo annotation\n\n\
         [Service]\nType=notify\nExecStart={command}\n{environment}{COMMON_DIRECTIVES}{sandbox}\n\
         [Install]\nWantedBy={target}.target\n"
    ))
}

fn format_directives(key: &str, values: impl Iterator<Item = String>) -> String {
    values.map(|value| format!("{key}={}\n", quote_word(&value))).collect()
}

fn quote_word(word: &str) -> String {
    format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
}
