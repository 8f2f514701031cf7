//! `duplicates`.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::DecimalBytes;

use super::output::{Output, format_decimals};
use crate::config::Config;
use crate::database::Store;
use crate::indexing::finder::PhotoFinder;
use crate::platform::text::format_count;
use crate::stacks::{Stack, list_stacks};

#[derive(clap::Args)]
pub struct Duplicates {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Take photos out of their stacks, for good
    Unstack {
        #[arg(required = true, value_name = "PHOTO")]
        photos: Vec<PathBuf>,
    },
    /// Put them back
    Restack {
        #[arg(required = true, value_name = "PHOTO")]
        photos: Vec<PathBuf>,
    },
}

impl Duplicates {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let store = Store::open(&config.database)?;
        let Some(action) = &self.action else { return print_stacks(&list_stacks(&store, None)?, output) };
        let (Action::Unstack { photos } | Action::Restack { photos }) = action;
        let mut finder = PhotoFinder::new(&store, config);
        let pictures = photos.iter().map(|photo| finder.find_picture(photo)).collect::<Result<Vec<_>>>()?;
        store.stacks().set_unstacked(&pictures, matches!(action, Action::Unstack { .. }))?;
        super::backup::refresh_after_change(config, &store);
        Ok(())
    }
}

fn print_stacks(stacks: &[Stack], output: &mut Output) -> Result<()> {
    if output.json {
        return stacks.iter().try_for_each(|stack| output.print_object(stack));
    }
    let format_bytes = |bytes: i64| DecimalBytes(bytes as u64).to_string();
    for Stack { stack_id, redundant_bytes, photos } in stacks {
        output.print_line(format!(
            "stack {stack_id}: {} files, {} beside the best",
            photos.len(),
            format_bytes(*redundant_bytes)
        ))?;
        for (rank, member) in photos.iter().enumerate() {
            let role = match member {
                _ if rank == 0 => "best",
                _ if member.is_raw_twin => "raw",
                _ if photos[..rank].iter().any(|better| better.picture == member.picture) => "copy",
                _ => "similar",
            };
            let (size, bytes) = (format!("{} × {}", member.width, member.height), member.size_bytes.map(format_bytes));
            let sharpness = format!("sharpness {}", format_decimals(member.sharpness, 2));
            output.print_row(&[&"", &role, &size, &bytes.unwrap_or_default(), &sharpness, &member.path])?;
        }
    }
    let total_bytes = format_bytes(stacks.iter().map(|stack| stack.redundant_bytes).sum());
    output.print_line(format!(
        "{}, {total_bytes} beside the best of each; nothing is deleted",
        format_count(stacks.len(), "stack")
    ))
}
