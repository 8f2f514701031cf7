//! `searches`.

use anyhow::Result;

use super::output::Output;
use crate::config::Config;
use crate::database::Store;

#[derive(clap::Args)]
pub struct Searches {
    #[command(subcommand)]
    action: Option<SearchesAction>,
}

#[derive(clap::Subcommand)]
enum SearchesAction {
    /// Delete a saved search
    Remove { name: String },
}

impl Searches {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let store = Store::open(&config.database)?;
        let Some(SearchesAction::Remove { name }) = self.action else {
            let searches = store.saved_searches().list()?;
            return output
                .print_list(&searches, &["name", "query"], |search| vec![search.name.clone(), search.query.clone()]);
        };
        store.write_durably(|| store.saved_searches().delete(&name))?;
        super::backup::refresh_after_change(config, &store);
        Ok(())
    }
}
