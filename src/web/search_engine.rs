//! The plugins and caches that the page's searches share.

use anyhow::Result;
use rayon::ThreadPoolBuilder;

use super::idle_cache::IdleCache;
use crate::config::Config;
use crate::database::Store;
use crate::plugin_host::discovery::fingerprint_plugin_files;
use crate::plugin_host::registry::PluginRegistry;
use crate::search::{RankingMode, SearchCache, Searcher};

#[derive(Default)]
pub struct SearchEngine(IdleCache<SearchState>);

impl SearchEngine {
    pub fn run<T: Send>(
        &self,
        config: &Config,
        store: Store,
        ranking_mode: RankingMode,
        operation: impl FnOnce(&Searcher) -> Result<T> + Send,
    ) -> Result<T> {
        // In a shared pool, a search would queue behind training, or behind a search that waits for a plugin or a lock.
        let thread_pool = ThreadPoolBuilder::new().num_threads(config.threads).build()?;
        let run_search = |SearchState { plugins, cache, .. }: &SearchState| {
            thread_pool.install(move || operation(&Searcher { config, store: &store, plugins, cache, ranking_mode }))
        };
        self.0.with_value(|state| state.is_stale(config), || SearchState::load(config), run_search)
    }
}

struct SearchState {
    plugins: PluginRegistry,
    cache: SearchCache,
    /// This and `failed_plugin_count` are the values at load time.
    plugin_fingerprint: i64,
    failed_plugin_count: usize,
}

impl SearchState {
    fn load(config: &Config) -> Result<Self> {
        let plugins = PluginRegistry::discover(config)?;
        Ok(Self {
            cache: SearchCache::with_vector_cache(),
            plugin_fingerprint: fingerprint_plugin_files(config),
            failed_plugin_count: count_failed_plugins(&plugins),
            plugins,
        })
    }

    fn is_stale(&self, config: &Config) -> bool {
        self.plugin_fingerprint != fingerprint_plugin_files(config)
            || self.failed_plugin_count != count_failed_plugins(&self.plugins)
    }
}

fn count_failed_plugins(plugins: &PluginRegistry) -> usize {
    plugins.list_states().iter().filter(|plugin| plugin.error_message.is_some()).count()
}
