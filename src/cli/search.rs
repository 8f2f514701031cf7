//! `search`.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::Output;
use crate::config::Config;
use crate::database::{PhotoFilter, SavedSearch, Store};
use crate::indexing::finder::PhotoFinder;
use crate::platform::path_text::path_from_text;
use crate::platform::paths::resolve_real_path;
use crate::platform::text::{escape_if_terminal, format_count, format_video_time};
use crate::plugin_host::registry::PluginRegistry;
use crate::search::export::{ExportMethod, Exporter};
use crate::search::{
    Hit, MatchQuery, Query, Ranking, RankingMode, SearchCache, SearchResults, Searcher, SortOrder, parse_date_prefix,
    prepend_filter,
};

const DEFAULT_LIMIT: usize = 20;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").args(["query", "like", "concept"]))]
#[command(group = clap::ArgGroup::new("ranking").args(["no_threshold", "like", "concept"]))]
#[command(group = clap::ArgGroup::new("destination").args(["paths", "copy_to", "link_to"]))]
pub struct Search {
    /// Words in any language, "a phrase", -word, OR, and the fields concept:, person:, location:, date:, text:, camera:,
    /// folder:, file:, keyword:, caption:, rating:, type:, stack: and saved:. A leading minus follows --
    query: Vec<String>,
    /// Rank the whole library by how near the model finds it to the words
    #[arg(long, requires = "query")]
    no_threshold: bool,
    /// Photos that look like this one, which need not be in the library
    #[arg(long, value_name = "PHOTO")]
    like: Option<PathBuf>,
    /// Rank every photo for a concept
    #[arg(long, value_name = "NAME")]
    concept: Option<String>,
    /// With --concept: rank the blocks of the photos' 4 × 4 grids
    #[arg(long, requires = "concept", conflicts_with_all = ["query", "like"])]
    blocks: bool,
    /// With --concept: the unlabelled photos whose label would teach the most
    #[arg(long, requires = "concept", conflicts_with_all = ["query", "like", "blocks"])]
    teach: bool,
    /// Dated in or after this year, month or day: 2019, 2019-07 or 2019-07-14
    #[arg(long, value_name = "DATE", value_parser = parse_date_prefix)]
    from: Option<String>,
    /// Dated in or before it
    #[arg(long, value_name = "DATE", value_parser = parse_date_prefix)]
    to: Option<String>,
    /// Only photos in this folder or below it
    #[arg(long)]
    folder: Option<PathBuf>,
    /// The order of the matches
    #[arg(long, value_enum, value_name = "ORDER", default_value_t, conflicts_with = "ranking")]
    sort: SortOrder,
    /// List every matching file, and not only the best of each stack
    #[arg(long, conflicts_with = "ranking")]
    expand_stacks: bool,
    /// How many results; 0 for all [default: 20, or all matches with --paths, --copy-to and --link-to]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print only the paths
    #[arg(long, conflicts_with = "json")]
    paths: bool,
    /// With --paths: end each with a NUL byte, for xargs -0
    #[arg(short = '0', long = "null", requires = "paths", conflicts_with_all = ["copy_to", "link_to"])]
    is_null_terminated: bool,
    /// Copy the results into this folder, which must not be watched. Nothing is overwritten
    #[arg(long, value_name = "DIR")]
    copy_to: Option<PathBuf>,
    /// The same with symbolic links
    #[arg(long, value_name = "DIR")]
    link_to: Option<PathBuf>,
    /// Also save the query, for use as saved:NAME
    #[arg(long, value_name = "NAME", conflicts_with = "ranking")]
    save: Option<String>,
}

impl Search {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let store = Store::open(&config.database)?;
        let directory = self.folder.as_deref().map(resolve_real_path).transpose()?;
        let filter = PhotoFilter { from: self.from.clone(), to: self.to.clone(), directory };
        let destinations = [(&self.copy_to, ExportMethod::Copy), (&self.link_to, ExportMethod::Link)];
        let exporter = destinations
            .iter()
            .find_map(|&(path, method)| Some(Exporter::new(&store, path.as_ref()?, method)))
            .transpose()?;
        let query = self.create_query(config, &store)?;
        let (plugins, cache) = (&PluginRegistry::discover(config)?, &SearchCache::default());
        let searcher = Searcher { config, store: &store, plugins, cache, ranking_mode: RankingMode::Exact };
        if let Some(name) = self.save.clone() {
            searcher.save_search(&SavedSearch { name, query: prepend_filter(&filter, &self.query.join(" ")) })?;
            super::backup::refresh_after_change(config, &store);
        }
        let limit = match self.limit {
            Some(0) => usize::MAX,
            None if matches!(query, Query::Matches(_)) && (self.paths || exporter.is_some()) => usize::MAX,
            limit => limit.unwrap_or(DEFAULT_LIMIT),
        };
        let results = searcher.search(&query, &filter, 0..limit)?;
        log_summary(&results);
        match exporter {
            Some(exporter) => export_hits(&exporter, &results.hits),
            None if self.paths => print_paths(&results.hits, self.is_null_terminated),
            None => output.print_list(&results.hits, &[], format_hit),
        }
    }

    fn create_query(&self, config: &Config, store: &Store) -> Result<Query> {
        let text = self.query.join(" ");
        ensure!(self.query.is_empty() || !text.trim().is_empty(), "the search text is empty");
        Ok(Query::Ranking(match (self.like.clone(), &self.concept) {
            (Some(photo), _) => match PhotoFinder::new(store, config).find_picture(&photo) {
                Ok(picture) if !store.features().list_descriptor_ids(picture)?.is_empty() || !photo.is_file() => {
                    Ranking::SimilarToPicture(picture)
                }
                Err(error) if !photo.is_file() => return Err(error),
                _ => Ranking::SimilarToFile(photo),
            },
            (_, Some(name)) => {
                let concept = store.concepts().get_by_name(name)?.id;
                // The ranking reflects the labels as they are now, with or without a daemon.
                if crate::training::pass::is_training_due(config, store)? && store.queue().count()? == 0
                    || !store.models().exists(concept)? && !store.findings().is_tag_concept(concept)?
                {
                    super::work::train_concepts(config, store, vec![concept])?;
                }
                match (self.blocks, self.teach) {
                    (true, _) => Ranking::Blocks(concept),
                    (_, true) => Ranking::Questions(concept),
                    _ => Ranking::Concept(concept),
                }
            }
            _ if self.no_threshold => Ranking::Text(text),
            _ => {
                return Ok(Query::Matches(MatchQuery {
                    text,
                    sort_order: self.sort,
                    expands_stacks: self.expand_stacks,
                }));
            }
        }))
    }
}

fn log_summary(SearchResults { total, hits, interpretation, .. }: &SearchResults) {
    let Some(interpretation) = interpretation else { return };
    log::info!("read as: {interpretation}");
    if *total == 0 {
        log::info!("no photo matches; --no-threshold ranks the whole library by the words");
    } else if hits.len() < *total {
        log::info!("the first {} of {total} matches; --limit 0 gives all", hits.len());
    }
}

fn format_hit(hit: &Hit) -> Vec<String> {
    let block = hit.block.map(|block| format!("block {block}"));
    let stack = hit.stack_id.zip(hit.stack_size).map(|(id, size)| format!("{size} files in stack:{id}"));
    let offset = hit.video_offset_seconds.map(|offset| format!("at {}", format_video_time(offset)));
    let notes = Vec::from_iter(offset.into_iter().chain(hit.reasons.iter().cloned()).chain(stack)).join(", ");
    [Some(format!("{:.3}", hit.score)), block, Some(hit.path.clone()), Some(notes)].into_iter().flatten().collect()
}

/// A pipe gets each path's own bytes.
fn print_paths(hits: &[Hit], is_null_terminated: bool) -> Result<()> {
    let mut stdout = std::io::BufWriter::new(std::io::stdout());
    for hit in hits {
        stdout.write_all(path_from_text(&escape_if_terminal(&hit.path)).as_os_str().as_bytes())?;
        stdout.write_all(if is_null_terminated { b"\0" } else { b"\n" })?;
    }
    Ok(stdout.flush()?)
}

/// One unreadable file does not stop the others.
fn export_hits(exporter: &Exporter, hits: &[Hit]) -> Result<()> {
    let (mut new_count, mut failure_count) = (0_usize, 0_usize);
    for hit in hits {
        match exporter.export_file(&path_from_text(&hit.path)) {
            Ok(is_new) => new_count += usize::from(is_new),
            Err(error) => {
                log::warn!(target: &error.root_cause().to_string(), "{}: {error:#}", hit.path);
                failure_count += 1;
            }
        }
    }
    let existing_count = hits.len() - new_count - failure_count;
    log::info!("added {}; {existing_count} there already", format_count(new_count, "file"));
    ensure!(failure_count == 0, "{} could not be added", format_count(failure_count, "file"));
    Ok(())
}
