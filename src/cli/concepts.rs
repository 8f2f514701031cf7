//! `concepts`.

use std::io::{IsTerminal, stdout};

use anyhow::{Result, ensure};

use super::output::{Output, format_decimals};
use crate::config::Config;
use crate::daemon::locks;
use crate::database::{ConceptSummary, Propagation, StateKey, Store};
use crate::labels::concept_change::{ChangeResult, ConceptChange, apply_concept_changes};
use crate::models::vocabulary::install_vocabulary;

/// A terminal gets at most this many of the built-in concepts that the user has not changed.
const MAX_TERMINAL_BUILT_IN_COUNT: usize = 40;

#[derive(clap::Args)]
pub struct Concepts {
    #[command(subcommand)]
    action: Option<Action>,
    /// List every concept, also the built-in ones that no photo has
    #[arg(long)]
    all: bool,
    /// List only the concepts below this one in the hierarchy
    #[arg(long, value_name = "NAME")]
    under: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Look for concepts by name, in any language. Brings a removed one back
    Add {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Stop annotating with concepts. Their labels are kept in case they are added again
    Remove {
        #[arg(required = true, value_name = "NAME")]
        names: Vec<String>,
    },
    /// Give a concept another name. If that is a concept already, the two are merged
    Rename { old: String, new: String },
    /// Undo the merge or removal of concepts. Without a name, list what can be undone
    Undo {
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Give a keyword a concept of its own, apart from other things with the same name
    Split {
        /// The keyword with its heading, such as 'Places|Turkey'
        keyword: String,
        /// The concept that it gets [default: as in 'Turkey (Places)']
        name: Option<String>,
    },
    /// Say whether concepts may annotate photos that you have not labelled
    #[command(override_usage = "photogloss concepts propagation <NAME>... <on|off|auto>")]
    Propagation {
        /// The concepts, and then on, off, or auto to let training decide
        #[arg(required = true, value_name = "NAME")]
        arguments: Vec<String>,
    },
}

impl Concepts {
    pub fn run(mut self, config: &Config, output: &mut Output) -> Result<()> {
        let store = Store::create(&config.database)?;
        install_vocabulary(config, &store)?;
        let changes = match self.action.take() {
            None => return self.list_concepts(&store, output),
            Some(Action::Undo { names }) if names.is_empty() => return list_undoable_changes(&store, output),
            Some(action) => action.into_changes()?,
        };
        let results = apply_concept_changes(config, &store, &changes)?;
        changes.iter().zip(&results).for_each(|(change, result)| report_change(change, result));
        super::backup::refresh_after_change(config, &store);
        let concepts: Vec<_> = results.into_iter().flat_map(|result| result.changed_concepts).collect();
        let has_work = !concepts.is_empty() && store.state().get(StateKey::PhotoCount)? > 0;
        if has_work && locks::find_daemon_process(config).is_none() {
            super::work::train_concepts(config, &store, concepts)?;
        }
        Ok(())
    }

    fn list_concepts(&self, store: &Store, output: &mut Output) -> Result<()> {
        let mut concepts = store.concepts().list_summaries()?;
        if let Some(name) = &self.under {
            let descendants = store.hierarchy().list_descendant_names(store.concepts().get_by_name(name)?.id)?;
            concepts.retain(|concept| descendants.contains(&concept.name));
        }
        let is_unchanged_built_in = |concept: &ConceptSummary| {
            concept.built_in && concept.positives + concept.negatives == 0 && concept.propagation == Propagation::Auto
        };
        let mut hidden_concepts = Vec::new();
        if !self.all && !output.json {
            let mut free_row_count = if stdout().is_terminal() { MAX_TERMINAL_BUILT_IN_COUNT } else { usize::MAX };
            (hidden_concepts, concepts) = concepts.into_iter().partition(|concept| {
                let is_hidden = is_unchanged_built_in(concept) && (concept.annotated == 0 || free_row_count == 0);
                free_row_count -= usize::from(is_unchanged_built_in(concept) && !is_hidden);
                is_hidden
            });
        }
        output.print_list(&concepts, &["concept", "photos", "yes", "no", "iAP", "parent", "state"], format_cells)?;
        let found_count = hidden_concepts.iter().filter(|concept| concept.annotated > 0).count();
        match (found_count, hidden_concepts.len() - found_count) {
            (0, 0) => Ok(()),
            (0, count) => {
                output.print_line(format!("and {count} built-in concepts that no photo has; --all lists them"))
            }
            (_, count) => output.print_line(format!(
                "and {found_count} rarer built-in concepts, and {count} that no photo has; see --all and --under NAME"
            )),
        }
    }
}

impl Action {
    fn into_changes(self) -> Result<Vec<ConceptChange>> {
        Ok(match self {
            Self::Add { names } => names.into_iter().map(ConceptChange::Add).collect(),
            Self::Remove { names } => names.into_iter().map(ConceptChange::Remove).collect(),
            Self::Undo { names } => names.into_iter().map(ConceptChange::Undo).collect(),
            Self::Rename { old, new } => vec![ConceptChange::Rename(old, new)],
            Self::Split { keyword, name } => vec![ConceptChange::Split(keyword, name)],
            Self::Propagation { arguments: mut names } => {
                ensure!(names.len() > 1, "give at least one concept, and then on, off or auto");
                let propagation: Propagation = names.pop().unwrap_or_default().parse()?;
                names.into_iter().map(|name| ConceptChange::Propagation(name, propagation)).collect()
            }
        })
    }
}

fn report_change(change: &ConceptChange, ChangeResult { name, undo_name, .. }: &ChangeResult) {
    let format_undo_hint = |name: &str| format!("to undo: photogloss concepts undo {}", quote_argument(name));
    match (change, undo_name) {
        (ConceptChange::Remove(_), _) => log::info!("removed `{name}`; {}", format_undo_hint(name)),
        (_, Some(source)) => log::info!("merged `{source}` into `{name}`; {}", format_undo_hint(source)),
        (ConceptChange::Undo(_), _) => log::info!("restored `{name}`"),
        (ConceptChange::Split(keyword, _), _) => log::info!("`{keyword}` is now the concept `{name}`"),
        _ => {}
    }
}

/// Returns `text` as a positional argument for a POSIX shell.
fn quote_argument(text: &str) -> String {
    let separator = if text.starts_with('-') { "-- " } else { "" };
    let is_plain = text.chars().all(char::is_alphanumeric);
    if is_plain { text.into() } else { format!("{separator}'{}'", text.replace('\'', r"'\''")) }
}

fn format_cells(concept: &ConceptSummary) -> Vec<String> {
    let mut state = concept.state.clone();
    if concept.propagation != Propagation::Auto {
        state += &format!(", propagation {}", concept.propagation.as_str());
    }
    state.extend(concept.reason.as_ref().map(|reason| format!(": {reason}")));
    let counts = [concept.annotated, concept.positives, concept.negatives].map(|count| count.to_string());
    let details = [format_decimals(concept.iap, 2), concept.parent.clone().unwrap_or_default(), state];
    [&[concept.name.clone()][..], &counts, &details].concat()
}

fn list_undoable_changes(store: &Store, output: &mut Output) -> Result<()> {
    let changes = store.concepts().list_undoable_changes()?;
    if changes.is_empty() {
        log::info!("there is no merge or removal to undo");
    }
    output.print_list(&changes, &[], |change| {
        let description = change.merged_into.as_ref().map_or("removed".into(), |name| format!("merged into {name}"));
        vec![change.name.clone(), description]
    })
}
