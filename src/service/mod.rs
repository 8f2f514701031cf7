//! Installs and uninstalls the daemon as a systemd or launchd service.

mod job;
mod launchd;
mod systemd;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use self::job::{Job, get_data_directories};
use crate::config::Config;
use crate::config::directories::{AppDirectories, InstalledService, PathOverrides};
use crate::database::Store;
use crate::platform::permissions::create_private_directory;
use crate::scanner::roots::resolve_root_arguments;

/// launchd kills a job 20 seconds after SIGTERM, by default.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

pub struct Service {
    pub manager: Manager,
    /// Install a system service, which starts at boot, instead of a user service.
    pub system: bool,
    /// Log each step instead of running it.
    pub dry_run: bool,
}

/// A service manager's definition file and commands.
struct ManagerCommands {
    file: PathBuf,
    start: Vec<Vec<String>>,
    stop: Vec<String>,
    /// Succeeds while the manager has the job. Only set if `stop` returns before the job is unloaded.
    is_loaded: Option<Vec<String>>,
    after_removal: Vec<Vec<String>>,
}

impl Service {
    /// Returns the unit or property list. If `overrides` is empty, an installed service keeps its config and database.
    pub fn install(&self, overrides: PathOverrides, user: &str, directories: &[PathBuf]) -> Result<String> {
        let (app_directories, commands) = (self.get_app_directories()?, self.get_commands()?);
        let overrides = match overrides == PathOverrides::default() {
            true => app_directories.read_installed_service()?.map_or(overrides, |previous| previous.choice),
            false => overrides,
        };
        let config = Config::load_from(app_directories.clone(), overrides.clone())?;
        let directories = resolve_root_arguments(directories, &config.database)?;
        let job = Job::new(&app_directories, &overrides, &config, self.system.then_some(user), &directories)?;
        let definition = match self.manager {
            Manager::Systemd => systemd::format_unit(&job)?,
            Manager::Launchd => launchd::format_property_list(&job),
        };
        for directory in get_data_directories(&config).into_iter().filter(|directory| !directory.exists()) {
            match &job.user {
                Some(user) => self.run_command(&build_command(&[
                    "install",
                    "-d",
                    "-m",
                    "700",
                    "-o",
                    user,
                    &path_to_string(directory)?,
                ]))?,
                None => self
                    .run_step(format!("create {}", directory.display()), || Ok(create_private_directory(directory)?))?,
            }
        }
        self.run_step(format!("remember the folders in {}", config.database.display()), || {
            let store = Store::create(&config.database)?;
            directories.iter().try_for_each(|directory| store.roots().add(directory))
        })?;
        let service_toml = toml::to_string(&InstalledService { database: config.database, choice: overrides })?;
        self.replace_files(
            &commands,
            [(&commands.file, &definition), (&app_directories.get_service_path(), &service_toml)],
        )?;
        Ok(definition)
    }

    /// Writes `files` and starts the service. On failure, restores the previous files and the service that they define.
    fn replace_files(&self, commands: &ManagerCommands, files: [(&Path, &str); 2]) -> Result<()> {
        let previous_files =
            files.iter().map(|&(path, _)| Ok((path, read_if_exists(path)?))).collect::<Result<Vec<_>>>()?;
        let was_installed = commands.file.exists();
        if was_installed {
            self.stop(commands);
        }
        let write_result = files.iter().try_for_each(|(path, contents)| self.write_file(path, contents.as_bytes()));
        let was_written = write_result.is_ok();
        write_result.and_then(|()| self.run_commands(&commands.start)).inspect_err(|_| {
            // A failed start can leave the service enabled, and restarting.
            if was_written {
                self.stop(commands);
            }
            for (path, contents) in &previous_files {
                log_failure(
                    contents
                        .as_ref()
                        .map_or_else(|| self.remove_file(path), |contents| self.write_file(path, contents)),
                );
            }
            log_failure(self.run_commands(if was_installed { &commands.start } else { &commands.after_removal }));
        })
    }

    /// Keeps the database, the backups and the cache.
    pub fn uninstall(&self) -> Result<()> {
        let commands = self.get_commands()?;
        let preposition = if self.system { "without" } else { "with" };
        ensure!(
            commands.file.exists(),
            "there is no {}; was it installed {preposition} --system?",
            commands.file.display()
        );
        self.stop(&commands);
        self.remove_file(&commands.file)?;
        self.remove_file(&self.get_app_directories()?.get_service_path())?;
        self.run_commands(&commands.after_removal)
    }

    fn get_app_directories(&self) -> Result<AppDirectories> {
        ensure!(!self.system || self.dry_run || rustix::process::geteuid().is_root(), "--system needs root: use sudo");
        if self.system { Ok(AppDirectories::for_system()) } else { AppDirectories::for_user() }
    }

    fn get_commands(&self) -> Result<ManagerCommands> {
        match self.manager {
            Manager::Systemd => Ok(systemd::get_commands(self.system, &self.get_app_directories()?)),
            Manager::Launchd => launchd::get_commands(self.system),
        }
    }

    /// Only logs a failure, since the service may not be running.
    fn stop(&self, commands: &ManagerCommands) {
        log_failure(self.run_command(&commands.stop));
        if let Some(command) = &commands.is_loaded {
            log_failure(
                self.run_step(format!("wait until `{}` fails", command.join(" ")), || wait_until_failure(command)),
            );
        }
    }

    fn write_file(&self, file: &Path, contents: &[u8]) -> Result<()> {
        self.run_step(format!("write {}", file.display()), || {
            file.parent().map(fs::create_dir_all).transpose()?;
            Ok(fs::write(file, contents)?)
        })
    }

    fn remove_file(&self, file: &Path) -> Result<()> {
        if !file.exists() {
            return Ok(());
        }
        self.run_step(format!("remove {}", file.display()), || Ok(fs::remove_file(file)?))
    }

    fn run_commands(&self, commands: &[Vec<String>]) -> Result<()> {
        commands.iter().try_for_each(|command| self.run_command(command))
    }

    fn run_command(&self, command: &[String]) -> Result<()> {
        self.run_step(format!("run `{}`", command.join(" ")), || {
            let status = Command::new(&command[0]).args(&command[1..]).status()?;
            ensure!(status.success(), "the command ended with {status}");
            Ok(())
        })
    }

    fn run_step(&self, description: String, action: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.dry_run {
            log::info!("would {description}");
            return Ok(());
        }
        action().with_context(|| format!("could not {description}"))
    }
}

fn wait_until_failure(command: &[String]) -> Result<()> {
    let deadline = Instant::now() + STOP_TIMEOUT;
    while Command::new(&command[0]).args(&command[1..]).output()?.status.success() {
        ensure!(Instant::now() < deadline, "the command still succeeds after {STOP_TIMEOUT:?}");
        std::thread::sleep(STOP_POLL_INTERVAL);
    }
    Ok(())
}

fn read_if_exists(path: &Path) -> Result<Option<Vec<u8>>> {
    path.exists().then(|| fs::read(path)).transpose().with_context(|| format!("could not read {}", path.display()))
}

fn log_failure(result: Result<()>) {
    result.unwrap_or_else(|error| log::warn!("{error:#}"));
}

/// Neither manager's format can represent any other path.
fn path_to_string(path: &Path) -> Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).with_context(|| format!("{path:?} is not plain UTF-8 text, so a service cannot name it"))
}

fn build_command(arguments: &[&str]) -> Vec<String> {
    arguments.iter().map(|&argument| argument.into()).collect()
}
