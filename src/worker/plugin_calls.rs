//! The worker's handlers for plugin requests.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use photogloss_sdk::{BadSetting, Input, Photo, Scope};

use super::context::PhotoContext;
use super::ffi::LoadedPlugin;
use super::open_photo::OpenPhoto;
use super::protocol::{ExtractedFeatures, Inspection, PluginSource, WorkerSetup};
use super::validation::{validate_output, validate_vectors};
use crate::platform::path_text::path_from_text;

/// Opens each plugin on first use, and keeps it open.
#[derive(Default)]
pub struct PluginCache(HashMap<PluginSource, LoadedPlugin>);

impl PluginCache {
    pub fn get_or_open(&mut self, source: PluginSource, setup: &WorkerSetup) -> Result<&mut LoadedPlugin> {
        Ok(match self.0.entry(source) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let plugin = LoadedPlugin::open(entry.key(), setup)?;
                entry.insert(plugin)
            }
        })
    }

    pub fn inspect(&mut self, source: PluginSource, setup: &WorkerSetup) -> Result<Inspection> {
        match self.get_or_open(source, setup) {
            Ok(plugin) => Ok(Inspection::Usable { name: plugin.name.clone(), descriptors: plugin.descriptors.clone() }),
            Err(error) => error.downcast().map(|BadSetting(reason)| Inspection::BadSetting(reason)),
        }
    }
}

pub fn describe(
    plugin: &mut LoadedPlugin,
    descriptors: &[usize],
    photo: Option<&mut OpenPhoto>,
    context: &PhotoContext,
) -> Result<ExtractedFeatures> {
    let declarations: Option<Vec<_>> = descriptors.iter().map(|&index| plugin.descriptors.get(index)).collect();
    let declarations = declarations.filter(|declarations| !declarations.is_empty()).context("no such descriptor")?;
    let (input, stage) = (declarations[0].input, declarations[0].stage);
    let uses_metadata = declarations.iter().any(|declaration| declaration.uses_metadata);
    let mut open_photo = match input {
        Input::Text | Input::Capture => None,
        _ => Some(photo.context("no photo is open")?),
    };
    let size = match (input, &mut open_photo) {
        (Input::Square(_) | Input::Fitted(_), Some(open_photo)) => Some(open_photo.resize_for(input)?),
        _ => None,
    };
    let open_photo = open_photo.as_deref();
    let cropper = |rect, max_side| Ok(open_photo.context("no photo is open")?.crop(rect, max_side)?);
    let path = context.path.as_deref().map(path_from_text);
    let photo = Photo {
        text: if uses_metadata || input == Input::Text { &context.text } else { "" },
        capture: if uses_metadata || input == Input::Capture { context.capture } else { Default::default() },
        metadata: if uses_metadata { &context.metadata } else { &[] },
        path: path.as_deref(),
        findings: if stage > 0 { &context.findings } else { &[] },
        cropper: Some(&cropper),
        ..open_photo.zip(size).map(|(open_photo, size)| open_photo.get_resized(size)).unwrap_or_default()
    };
    let started_at = Instant::now();
    let mut outputs = plugin.describe(&photo, descriptors)?;
    let take_output = |index: &usize| {
        let mut output = outputs.remove(index).unwrap_or_default();
        validate_output(&plugin.descriptors[*index], &mut output).map(|()| output)
    };
    let outputs = descriptors.iter().map(take_output).collect::<Result<_>>()?;
    Ok(ExtractedFeatures { outputs, seconds: started_at.elapsed().as_secs_f64() })
}

pub fn embed_text(plugin: &mut LoadedPlugin, descriptor: usize, text: &str) -> Result<Vec<f32>> {
    let vector = plugin.embed_text(descriptor, text)?;
    validate_vectors(&plugin.descriptors[descriptor], Scope::Photo, &vector).map(|()| vector)
}

pub fn get_reference_vectors(plugin: &mut LoadedPlugin, descriptor: usize) -> Result<Vec<f32>> {
    let vectors = plugin.get_reference_vectors(descriptor)?;
    validate_vectors(&plugin.descriptors[descriptor], Scope::Points, &vectors).map(|()| vectors)
}

pub fn compute_distances(
    plugin: &LoadedPlugin,
    descriptor: usize,
    anchor: &[f32],
    vectors: &[f32],
) -> Result<Vec<f32>> {
    let distances = plugin.compute_distances(descriptor, anchor, vectors)?;
    ensure!(distances.iter().all(|distance| distance.is_finite()), "a distance is NaN or infinite");
    Ok(distances)
}
