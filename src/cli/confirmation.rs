//! Asks before erasing what cannot be computed again.

use std::io::{IsTerminal, stdin};

use anyhow::{Result, ensure};

use crate::platform::text::escape_control_characters;

/// Fails unless the user answers yes on a terminal. `warning` says what would be erased.
pub fn confirm_erasure(warning: &str) -> Result<()> {
    ensure!(stdin().is_terminal(), "{warning}. To erase them, add --yes");
    eprint!("{}.\nErase them? [y/N] ", escape_control_characters(warning));
    let answer = stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing was removed");
    Ok(())
}
