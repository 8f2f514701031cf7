//! `service`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::directories::PathOverrides;
use crate::service;
use crate::service::Manager;

#[derive(clap::Subcommand)]
pub enum Service {
    /// Start the daemon now, and at every login or boot. It keeps the --config and --db that you give here, or
    /// without either those of the installed service
    Install {
        /// Folders to add to the remembered ones
        #[arg(value_name = "FOLDER")]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        options: Options,
        /// With --system: the account that runs it [default: the one that called sudo]
        #[arg(long, value_name = "NAME", requires = "system")]
        user: Option<String>,
    },
    /// Stop the service and remove it. The database stays
    Uninstall(Options),
}

#[derive(clap::Args)]
pub struct Options {
    /// A service of the machine, not of your login session. Needs root
    #[arg(long)]
    system: bool,
    /// Print the unit and the steps, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// The service manager
    #[arg(long, default_value = if cfg!(target_os = "macos") { "launchd" } else { "systemd" })]
    manager: Manager,
}

impl Service {
    pub fn run(self, choice: PathOverrides) -> Result<()> {
        let (Self::Install { options, .. } | Self::Uninstall(options)) = &self;
        let service = service::Service { manager: options.manager, system: options.system, dry_run: options.dry_run };
        let done = match self {
            Self::Install { folders, user, .. } => {
                let caller = ["SUDO_USER", "USER"].iter().find_map(|name| std::env::var(name).ok());
                let definition = service.install(choice, &user.or(caller).unwrap_or("root".into()), &folders)?;
                if service.dry_run {
                    std::io::stdout().write_all(definition.as_bytes())?;
                }
                "the service is started; `photogloss status` shows how it is doing"
            }
            Self::Uninstall(_) => service.uninstall().map(|()| "the service is removed; its database is kept")?,
        };
        if !service.dry_run {
            log::info!("{done}");
        }
        Ok(())
    }
}
