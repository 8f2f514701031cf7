//! `manual` and `completions`, from the definition that also gives `--help`.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub fn write_manual(folder: Option<&Path>) -> Result<()> {
    let Some(folder) = folder else {
        return Ok(clap_mangen::Man::new(Cli::command().disable_help_subcommand(true)).render(&mut stdout())?);
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .with_context(|| format!("writing into {}", folder.display()))
}

pub fn print_completions(shell: Shell) -> Result<()> {
    // `generate` panics if a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "photogloss", &mut script);
    Ok(stdout().write_all(&script)?)
}
