//! The launchd job. See launchd.plist(5).

use std::path::PathBuf;

use anyhow::Result;
use photogloss_media::escape_xml;

use super::{Job, ManagerCommands, build_command, path_to_string};

const LABEL: &str = "photogloss";
/// launchd's own lacks the directories in which Homebrew and MacPorts install ffmpeg.
const SEARCH_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin:/opt/homebrew/bin:/opt/local/bin";

pub(super) fn get_commands(system: bool) -> Result<ManagerCommands> {
    let (directory, domain) = match system {
        true => (PathBuf::from("/Library/LaunchDaemons"), "system".into()),
        false => {
            let user = rustix::process::getuid().as_raw();
            (etcetera::home_dir()?.join("Library/LaunchAgents"), format!("gui/{user}"))
        }
    };
    let target = format!("{domain}/{LABEL}");
    let file = directory.join(format!("{LABEL}.plist"));
    Ok(ManagerCommands {
        start: vec![build_command(&["launchctl", "bootstrap", &domain, &path_to_string(&file)?])],
        stop: build_command(&["launchctl", "bootout", &target]),
        is_loaded: Some(build_command(&["launchctl", "print", &target])),
        after_removal: Vec::new(),
        file,
    })
}

pub(super) fn format_property_list(job: &Job) -> String {
    let arguments: String = job.command.iter().map(|argument| format!("\n    {}", format_string(argument))).collect();
    let variables =
        job.environment.iter().map(|(name, value)| format!("\n    <key>{name}</key>{}", format_string(value)));
    let environment: String = variables.collect();
    let user =
        job.user.as_ref().map_or(String::new(), |user| format!("\n  <key>UserName</key>{}", format_string(user)));
    let log = format_string(&format!("{}.log", job.database));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>{user}
  <key>ProgramArguments</key>
  <array>{arguments}
  </array>
  <key>EnvironmentVariables</key>
  <dict>{environment}
    <key>PATH</key><string>{SEARCH_PATH}</string>
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
  <key>ProcessType</key><string>Background</string>
  <key>LowPriorityIO</key><true/>
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    )
}

fn format_string(text: &str) -> String {
    format!("<string>{}</string>", escape_xml(text))
}
