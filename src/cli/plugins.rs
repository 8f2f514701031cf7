//! `plugins`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use photogloss_sdk::Scope;
use serde::Serialize;

use super::output::{Output, format_decimals};
use crate::config::Config;
use crate::database::{PluginState, Store};
use crate::plugin_host::{check, registry};

#[derive(clap::Args)]
pub struct Plugins {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Test whether a plugin keeps the contract, on made-up photos
    Check {
        /// A shared library, an ONNX model, or the name of a built-in plugin
        file: PathBuf,
    },
}

#[derive(Serialize)]
struct ListedPlugin {
    #[serde(flatten)]
    plugin: PluginState,
    descriptors: Vec<ListedDescriptor>,
}

#[derive(Serialize)]
struct ListedDescriptor {
    name: String,
    version: String,
    scope: &'static str,
    dimension: usize,
    costly: bool,
    /// Measured, for one photo.
    milliseconds: Option<f64>,
    /// How many concepts use it.
    selected_by: usize,
}

impl Plugins {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        if let Some(Action::Check { file }) = self.action {
            return run_check(config, &file, output).with_context(|| format!("{} does not pass", file.display()));
        }
        let listed = list_plugins(config)?;
        if output.json {
            return listed.iter().try_for_each(|plugin| output.print_object(plugin));
        }
        output.print_list(&listed, &["plugin", "from", "state"], |ListedPlugin { plugin, .. }| {
            vec![plugin.name.clone(), plugin.source.clone(), plugin.error_message.clone().unwrap_or("in use".into())]
        })?;
        output.print_line("")?;
        output.print_cells([
            "descriptor",
            "plugin",
            "version",
            "of",
            "dimension",
            "runs on",
            "ms a photo",
            "selected by",
        ])?;
        for ListedPlugin { plugin, descriptors } in &listed {
            for item in descriptors {
                let runs_on = if item.costly && item.selected_by == 0 { "training photos" } else { "every photo" };
                let cost = format_decimals(item.milliseconds, 2);
                output.print_row(&[
                    &item.name,
                    &plugin.name,
                    &item.version,
                    &item.scope,
                    &item.dimension,
                    &runs_on,
                    &cost,
                    &item.selected_by,
                ])?;
            }
        }
        Ok(())
    }
}

fn run_check(config: &Config, file: &Path, output: &mut Output) -> Result<()> {
    let findings = check::check_plugin(config, file)?;
    let failure_messages: Vec<_> =
        findings.iter().filter_map(|item| Some(format!("{}: {}", item.descriptor, item.fault.as_ref()?))).collect();
    output.print_list(&findings, &["descriptor", "result", "ms a photo", "fingerprint"], |item| {
        let result = if item.fault.is_some() { "failed" } else { "ok" };
        vec![
            item.descriptor.clone(),
            result.into(),
            format_decimals(item.milliseconds, 2),
            item.fingerprint.clone().unwrap_or_default(),
        ]
    })?;
    ensure!(failure_messages.is_empty(), super::MultilineMessage(failure_messages.join("\n")));
    Ok(())
}

/// The plugins that would load now, with their stored states and timings.
fn list_plugins(config: &Config) -> Result<Vec<ListedPlugin>> {
    let plugins = registry::PluginRegistry::discover(config)?;
    let store = config.database.exists().then(|| Store::open(&config.database)).transpose()?;
    let (states, stored) = store.map_or(Ok(Default::default()), |item| {
        anyhow::Ok((item.plugins().list()?, item.descriptors().list_active()?))
    })?;
    let listed = plugins.list_states().into_iter().map(|mut plugin| {
        let stored_state = states.iter().find(|item| item.name == plugin.name && item.source == plugin.source);
        plugin.error_message = plugin.error_message.or_else(|| stored_state?.error_message.clone());
        let own = plugins.list_descriptors().into_iter().filter(|(name, _)| *name == plugin.name);
        let descriptors = own.map(|(_, declared)| {
            let stored = stored.iter().find(|item| item.declaration == *declared);
            ListedDescriptor {
                name: declared.name.clone(),
                version: declared.version.clone(),
                scope: match declared.scope {
                    Scope::Photo => "photo",
                    Scope::Blocks => "blocks",
                    Scope::Points => "points",
                    Scope::Regions => "regions",
                    Scope::Tags => "tags",
                    Scope::TextLines => "text lines",
                    Scope::Attributes => "attributes",
                },
                dimension: declared.dimension,
                costly: declared.costly || declared.scope == Scope::Points,
                milliseconds: stored.and_then(|item| item.milliseconds),
                selected_by: stored.map_or(0, |item| item.model_count),
            }
        });
        ListedPlugin { descriptors: descriptors.collect(), plugin }
    });
    let mut listed: Vec<ListedPlugin> = listed.collect();
    let is_missing = |state: &&PluginState| {
        state.error_message.as_ref().is_some_and(|error_message| error_message.starts_with("missing"))
            && !config.disabled_plugins.contains(&state.name)
            && listed.iter().all(|listed| listed.plugin.name != state.name)
    };
    let missing: Vec<_> = states.iter().filter(is_missing).cloned().collect();
    listed.extend(missing.into_iter().map(|plugin| ListedPlugin { plugin, descriptors: Vec::new() }));
    Ok(listed)
}
