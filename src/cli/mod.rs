//! The command line. Each command has a file that parses, calls and prints.

mod backup;
mod concepts;
mod confirmation;
mod duplicates;
mod eval;
mod folders;
mod label;
mod manual;
mod output;
mod page_thread;
mod people;
mod plugins;
mod search;
mod searches;
mod service;
mod show;
mod sidecars;
mod sql;
mod sql_functions;
mod status;
mod work;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use self::output::Output;
use crate::config::Config;
use crate::config::directories::PathOverrides;
use crate::daemon::Mode;
use crate::database::Store;
use crate::labels::backup::format_recovery_advice;
use crate::platform::text::escape_control_characters;

fn format_examples(arguments: &[&str]) -> String {
    arguments.iter().fold("Examples:".into(), |text, arguments| format!("{text}\n  photogloss {arguments}"))
}

/// Keeps a personal photo library annotated, and learns your own keywords
#[derive(Parser)]
#[command(name = "photogloss", version, after_help = format_examples(&[
    "index ~/Pictures",
    "search 'a dog on a beach'",
    "label Biscuit dog1.jpg dog2.jpg dog3.jpg",
    "sql 'SELECT concept, count(*) FROM annotations GROUP BY 1 ORDER BY 2 DESC'",
    "service install ~/Pictures",
]))]
pub struct Cli {
    /// The settings file [default: the one that the database was last indexed with, or else config.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The database. Without --config, a new one starts on the default settings
    #[arg(long, global = true, value_name = "FILE")]
    db: Option<PathBuf>,
    /// Print JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch folders and keep them annotated, until stopped
    #[command(after_help = format_examples(&["run ~/Pictures /mnt/nas/photos"]))]
    Run(work::Folders),
    /// Annotate folders once. They are remembered
    #[command(after_help = format_examples(&["index ~/Pictures", "index"]))]
    Index(work::Folders),
    /// Show progress, folders, problems, and when concepts were last learned
    #[command(after_help = format_examples(&["status --json"]))]
    Status,
    /// Show a photo's annotations, and the experts that decided each
    #[command(after_help = format_examples(&["show IMG_0042.jpg"]))]
    Show(show::Show),
    /// Find photos by what they show, where and when they were taken, and your own words
    #[command(after_help = format_examples(&["search Biscuit on the beach in Lisbon 2019", "search 'dog OR cat -night rating:>=4' --sort newest --copy-to ~/pets", "search --like IMG_0042.jpg", "search --concept Biscuit --limit 0"]))]
    Search(search::Search),
    /// List the saved searches, or remove one
    #[command(after_help = format_examples(&["searches remove best"]))]
    Searches(searches::Searches),
    /// List copies, near-duplicates and bursts, the best of each first
    #[command(after_help = format_examples(&["duplicates", "duplicates unstack IMG_0043.jpg"]))]
    Duplicates(duplicates::Duplicates),
    /// Run a read-only SQL query on the views
    #[command(after_help = format_examples(&["sql --csv 'SELECT path, concept, confidence FROM annotations'"]))]
    Sql(sql::Sql),
    /// Say that photos show a concept, or that they do not
    #[command(after_help = format_examples(&["label Biscuit dog1.jpg dog2.jpg", "label Biscuit --no other-dog.jpg", "label sky --blocks 0,1,2,3 hills.jpg", "label --export labels.csv"]))]
    Label(label::Label),
    /// List, add, remove or rename concepts
    #[command(after_help = format_examples(&["concepts add 'steam train'", "concepts rename puppy dog"]))]
    Concepts(concepts::Concepts),
    /// List the people in the photos, and name, merge, split or hide them
    #[command(after_help = format_examples(&["people rename 12 Tom", "people assign Anna party.jpg --at 0.3,0.4", "people reject Tom IMG_0042.jpg"]))]
    People(people::People),
    /// List the remembered folders, move one or remove one
    #[command(after_help = format_examples(&["folders move /mnt/old-disk /mnt/new-disk", "folders remove /mnt/old-disk"]))]
    Folders(folders::Folders),
    /// Learn from the current labels now, and publish the result
    Learn,
    /// Measure the methods on held-out labels, and write a report
    Eval(eval::Eval),
    /// List the plugins and their descriptors
    #[command(after_help = format_examples(&["plugins check target/release/libbrightness.so"]))]
    Plugins(plugins::Plugins),
    /// Write annotations into XMP sidecars for other programs, or take them out again
    #[command(subcommand)]
    #[command(after_help = format_examples(&["sidecars write --dry-run"]))]
    Sidecars(sidecars::Sidecars),
    /// Run the daemon as a service of systemd or launchd
    #[command(subcommand)]
    #[command(after_help = format_examples(&["service install ~/Pictures", "service install --system --dry-run /srv/photos", "service uninstall"]))]
    Service(service::Service),
    /// Print the man page, or write every command's into a folder
    #[command(after_help = format_examples(&["manual ~/.local/share/man/man1"]))]
    Manual { folder: Option<PathBuf> },
    /// Print a shell's completion script
    #[command(after_help = format_examples(&["completions fish > ~/.config/fish/completions/photogloss.fish"]))]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Backup,
}

/// clap's errors quote arguments raw, so the error is produced from escaped ones.
fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let escaped = std::env::args_os().map(|argument| escape_control_characters(&argument.to_string_lossy()));
        Cli::try_parse_from(escaped).err().unwrap_or(error).exit()
    })
}

pub fn main() -> ExitCode {
    crate::platform::logging::install_logger();
    let result = run(parse_arguments());
    log::logger().flush();
    match result {
        Ok(status) => status.into(),
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("photogloss: {}", format_error(&error));
            ExitCode::FAILURE
        }
    }
}

/// A message whose line breaks are its own, and not those of a file name in it.
#[derive(Debug)]
struct MultilineMessage(String);

impl std::fmt::Display for MultilineMessage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for MultilineMessage {}

fn format_error(error: &anyhow::Error) -> String {
    let format_cause = |cause: &(dyn std::error::Error + 'static)| match cause.is::<MultilineMessage>()
        || cause.is::<toml::de::Error>()
    {
        true => cause.to_string().lines().map(escape_control_characters).collect::<Vec<_>>().join("\n"),
        false => escape_control_characters(&cause.to_string()),
    };
    error.chain().map(format_cause).collect::<Vec<_>>().join(": ")
}

fn run(cli: Cli) -> Result<u8> {
    let (file, database) = (cli.config.as_deref(), cli.db.as_deref());
    match cli.command {
        Command::Worker => crate::worker::server::serve_requests(),
        Command::Service(service) => service.run(PathOverrides::new(file, database)?),
        Command::Manual { folder } => manual::write_manual(folder.as_deref()),
        Command::Completions { shell } => manual::print_completions(shell),
        command => {
            let needs_settings = !matches!(command, Command::Status | Command::Sql(_) | Command::Backup);
            let config =
                if needs_settings { Config::load(file, database) } else { Config::load_or_locate(file, database) }?;
            return run_on_library(command, config.clone(), Output::new(cli.json)).map_err(|error| {
                let damaged = Store::is_damaged(&config.database, &error);
                if damaged {
                    MultilineMessage(format!("{error:#}\n{}", format_recovery_advice(&config))).into()
                } else {
                    error
                }
            });
        }
    }
    .map(|()| 0)
}

fn run_on_library(command: Command, config: Config, mut output: Output) -> Result<u8> {
    if matches!(command, Command::Run(_)) {
        crate::platform::system::limit_malloc_arenas();
    }
    rayon::ThreadPoolBuilder::new().num_threads(config.threads).build_global()?;
    let result = match command {
        Command::Run(folders) => return work::run(config, Mode::Run, folders),
        Command::Index(folders) => return work::run(config, Mode::Index, folders),
        Command::Learn => return work::learn(config),
        Command::Status => status::run(&config, &mut output),
        Command::Show(show) => show.run(&config, &mut output),
        Command::Search(search) => search.run(&config, &mut output),
        Command::Searches(searches) => searches.run(&config, &mut output),
        Command::Duplicates(duplicates) => duplicates.run(&config, &mut output),
        Command::Sql(sql) => sql.run(&config, &mut output),
        Command::Label(label) => label.run(&config),
        Command::Backup => backup::run(&config),
        Command::Concepts(concepts) => concepts.run(&config, &mut output),
        Command::People(people) => people.run(&config, &mut output),
        Command::Folders(folders) => folders.run(&config, &mut output),
        Command::Eval(eval) => eval.run(&config, &mut output),
        Command::Plugins(plugins) => plugins.run(&config, &mut output),
        Command::Sidecars(sidecars) => sidecars.run(&config, &mut output),
        Command::Worker | Command::Service(_) | Command::Manual { .. } | Command::Completions { .. } => {
            unreachable!("these need no library")
        }
    };
    // A command that fails part of the way has still done what it listed.
    result.and(output.finish()).map(|()| 0)
}

/// The reader of our output has seen enough, as `head` does.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let io = |cause: &(dyn std::error::Error + 'static)| match cause.downcast_ref::<csv::Error>().map(csv::Error::kind)
    {
        Some(csv::ErrorKind::Io(error)) => Some(error.kind()),
        _ => cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind),
    };
    error.chain().any(|cause| io(cause) == Some(ErrorKind::BrokenPipe))
}
