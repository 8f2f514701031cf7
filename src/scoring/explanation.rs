//! Says why a concept annotates a photo, or does not.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use photogloss_algorithms::calibration::sigmoid;
use serde::Serialize;

use super::predictor::{compute_gated_log_odds, compute_log_odds, list_blank_flags, list_pictures};
use super::scorer::Scorer;
use crate::config::Config;
use crate::database::{ConceptId, PictureId, Store};
use crate::models::chunk::FeatureChunk;
use crate::models::constants::{CONSTANTS, load_constants};
use crate::models::embedding_space::EmbeddingSpace;
use crate::models::loading::load_models;
use crate::models::primary_descriptor::select_text_embedding;
use crate::plugin_host::registry::PluginRegistry;

#[derive(Serialize)]
pub struct Explanation {
    /// Every expert that was considered, by descending weight.
    pub experts: Vec<ExpertExplanation>,
    pub fused_score: Option<f64>,
    /// The annotation's, or else the model's.
    pub confidence: Option<f64>,
    pub threshold: f64,
    pub annotated: bool,
    pub source: Option<String>,
    pub decision: String,
    /// The video's frame that the scores are of.
    pub video_offset_seconds: Option<f64>,
}

#[derive(Serialize)]
pub struct ExpertExplanation {
    pub expert: String,
    pub weight: f64,
    /// A model holds only its selected experts, so the others have none.
    pub score: Option<f64>,
    /// Why it was selected, or was not.
    pub reason: Option<String>,
}

/// The steps from one picture's features to its confidence.
struct ModelOutput {
    expert_scores: HashMap<String, f32>,
    fused_score: f32,
    confidence: f32,
    /// Before the penalty for resembling a rejected photo, and the rule for blank photos.
    raw_confidence: f32,
    is_decided_by_name: bool,
    is_below_gate: bool,
    is_blank: bool,
    video_offset_seconds: Option<f64>,
}

/// Caches the models that it has loaded.
pub struct Explainer {
    pub store: Store,
    config: Config,
    plugins: PluginRegistry,
    space: Option<EmbeddingSpace>,
    scorers: HashMap<ConceptId, Option<Scorer>>,
}

impl Explainer {
    pub fn new(config: Config) -> Result<Self> {
        load_constants()?;
        let (store, plugins) = (Store::open(&config.database)?, PluginRegistry::discover(&config)?);
        Ok(Self { store, config, plugins, space: None, scorers: HashMap::new() })
    }

    pub fn explain(&mut self, concept: ConceptId, pictures: &[PictureId]) -> Result<Vec<Explanation>> {
        let outputs = self.run_model(concept, pictures)?;
        let annotations = self.store.annotations();
        let (experts, withheld_reason) =
            (annotations.list_experts(concept)?, annotations.get_withheld_reason(concept)?);
        let labels =
            self.store.labels().list_effective_values(&[concept], pictures)?.remove(&concept).unwrap_or_default();
        let (threshold, is_person) =
            (self.config.learning.threshold, self.store.people().find_by_concept(concept)?.is_some());
        let explain_picture = |(index, &picture): (usize, &PictureId)| {
            let output = outputs.get(index);
            let (confidence, source) = annotations.find(concept, picture)?.unzip();
            let tag = self.store.findings().find_best_tag(concept, picture)?;
            let deciding_label = self.store.hierarchy().describe_deciding_label(concept, picture)?;
            let decision = match (labels.get(&picture), source.as_deref(), tag, output) {
                (Some(false), ..) => "you rejected it".into(),
                (Some(true), Some("keyword"), ..) => "the file has it as a keyword".into(),
                (Some(true), ..) => "you labelled it".into(),
                _ if deciding_label.is_some() => deciding_label.unwrap_or_default(),
                (_, Some("plugin"), Some((descriptor, _)), _) => format!("the descriptor `{descriptor}` tagged it"),
                (_, None, Some((descriptor, confidence)), None) => {
                    format!("the descriptor `{descriptor}` tagged it with a confidence of {confidence:.2}, below 0.50")
                }
                (_, Some(_), ..) if is_person => "a face in it matches this person's".into(),
                _ if is_person => "no face in it surely matches this person's".into(),
                (.., None) if self.store.findings().is_tag_concept(concept)? => "no plugin tagged it".into(),
                (.., None) => "the concept has no current model; `photogloss learn` trains one".into(),
                (.., Some(output)) => match &withheld_reason {
                    Some(reason) => format!("the concept is withheld: {reason}"),
                    None => describe_output(output, threshold, source.is_some()),
                },
            };
            let explain_expert = |(expert, weight, reason): (String, f64, Option<String>)| {
                let score = output.and_then(|output| round_number(*output.expert_scores.get(&expert)?));
                ExpertExplanation { expert, weight, score, reason }
            };
            let model_confidence = output.filter(|output| !output.fused_score.is_nan()).map(|output| output.confidence);
            Ok(Explanation {
                experts: experts.iter().cloned().map(explain_expert).collect(),
                fused_score: output.and_then(|output| round_number(output.fused_score)),
                confidence: confidence.or(model_confidence).and_then(round_number),
                threshold: round_number(threshold).unwrap_or_default(),
                annotated: source.is_some(),
                source,
                decision,
                video_offset_seconds: output.and_then(|output| output.video_offset_seconds),
            })
        };
        pictures.iter().enumerate().map(explain_picture).collect()
    }

    /// A video's output is that of its most confident frame. Returns nothing if the concept has no model for the active
    /// descriptors.
    fn run_model(&mut self, concept: ConceptId, pictures: &[PictureId]) -> Result<Vec<ModelOutput>> {
        let Self { store, config, plugins, space, scorers } = self;
        if let Entry::Vacant(entry) = scorers.entry(concept) {
            let descriptors = store.descriptors().list_active()?;
            let embedding = select_text_embedding(config, &descriptors);
            let model = load_models(store, Some(concept))?.pop().map(|(_, model)| model);
            let model = model.filter(|model| model.is_compatible_with(embedding));
            if space.is_none() && model.is_some() {
                *space = embedding.map(|stored| EmbeddingSpace::load(config, store, plugins, stored)).transpose()?;
            }
            entry.insert(model.map(|model| Scorer::new(store, space.as_ref(), vec![model])).transpose()?);
        }
        let Some(scorer) = &scorers[&concept] else { return Ok(Vec::new()) };
        let frames = store.frames().list(pictures)?;
        let frame_pictures = list_pictures(&frames);
        let mut chunk = FeatureChunk::new(store, &frame_pictures);
        let (model, scores) = (&scorer.models[0], &scorer.score_chunk(plugins, &mut chunk)?[0]);
        let penalties = &scorer.compute_rejection_penalties(&mut chunk)?[0];
        let blank_flags = list_blank_flags(space.as_ref(), &mut chunk)?;
        let create_output = |index: usize| {
            let frame_penalty = CONSTANTS.video.compute_penalty(frames[index].frame_count);
            let log_odds = compute_log_odds(model, scores, index) - frame_penalty;
            let fused_log_odds = compute_gated_log_odds(model, scores, index, None) - frame_penalty;
            let is_blank = blank_flags[index];
            let confidence = model.confidence.compute_confidence(log_odds, penalties[index], is_blank);
            let experts = model.experts.iter().zip(&scores.experts);
            ModelOutput {
                expert_scores: experts.map(|(expert, scores)| (expert.name.clone(), scores[index])).collect(),
                fused_score: scores.fused[index],
                confidence: model.confidence.cap_confidence(confidence, config.learning.threshold),
                raw_confidence: sigmoid(log_odds),
                is_decided_by_name: log_odds > fused_log_odds || model.confidence.learned.is_none(),
                is_below_gate: model.confidence.learned.is_some() && fused_log_odds == f32::NEG_INFINITY,
                is_blank: is_blank && !model.confidence.matches_blank_photos,
                video_offset_seconds: frames[index].offset_seconds,
            }
        };
        let mut outputs: Vec<ModelOutput> = Vec::new();
        for (index, output) in (0..frames.len()).map(create_output).enumerate() {
            match outputs.last_mut().filter(|_| frames[index].picture != frames[index].owner) {
                Some(best) if output.confidence > best.confidence => *best = output,
                Some(_) => {}
                None => outputs.push(output),
            }
        }
        Ok(outputs)
    }
}

fn describe_output(output: &ModelOutput, threshold: f32, is_annotated: bool) -> String {
    let ModelOutput { confidence, raw_confidence, .. } = *output;
    let basis = if output.is_decided_by_name { "the concept's name" } else { "the fused score" };
    if output.fused_score.is_nan() {
        "the photo lacks the features that the model needs".into()
    } else if is_annotated != (confidence >= threshold) {
        format!(
            "the model gives a confidence of {confidence:.2}, but the stored result is older; `photogloss index` updates it"
        )
    } else if is_annotated {
        format!("{basis} gives a confidence of {confidence:.2}, which reaches the threshold of {threshold:.2}")
    } else if output.is_blank {
        "the photo is blank, and the concept's examples are not".into()
    } else if raw_confidence >= threshold {
        format!(
            "it resembles a rejected photo, which lowers the confidence from {raw_confidence:.2} to {confidence:.2}"
        )
    } else if output.is_below_gate && !output.is_decided_by_name {
        "its linear experts score it too low for the other experts to be asked".into()
    } else {
        format!("{basis} gives a confidence of {confidence:.2}, below the threshold of {threshold:.2}")
    }
}

/// Returns `None` for NaN.
fn round_number(value: f32) -> Option<f64> {
    Some((f64::from(value) * 1e6).round() / 1e6).filter(|value| value.is_finite())
}
