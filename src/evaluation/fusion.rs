//! The fusion paper's experiments: every variant and rule on the same experts.

use std::collections::BTreeSet;

use anyhow::Result;
use photogloss_algorithms::swlf::{
    Rule, SelectionPath, ValidationScores, Variant, compute_mean_curve, select_expert_count,
};
use photogloss_sdk::Input;
use rayon::prelude::*;
use serde::Serialize;

use super::scores::{ConceptScores, train_and_score};
use super::{ConceptSplit, compute_mean};
use crate::training::job::TrainingContext;

#[derive(Serialize)]
pub struct Results {
    pub concepts: Vec<String>,
    /// SWLF_FN's MiAP by number of experts, for each rule.
    pub curves: Vec<Curve>,
    pub methods: Vec<Method>,
    /// Each expert of the configured variant alone, in descending order of AUC.
    pub experts: Vec<ExpertResult>,
}

#[derive(Serialize)]
pub struct ExpertResult {
    /// The mean over concepts, on the validation and test rows together. Unlabelled positives lower every expert's AUC
    /// by the same linear function, so unlike iAP it keeps their order.
    pub auc: f32,
    #[serde(flatten)]
    pub method: Method,
}

#[derive(Serialize)]
pub struct Curve {
    pub rule: Rule,
    pub validation: Vec<f32>,
    pub test: Vec<f32>,
}

#[derive(Serialize)]
pub struct Method {
    pub name: String,
    pub rule: Rule,
    /// The mean number of experts that a concept has.
    pub experts: f32,
    pub validation: f32,
    pub test: f32,
    /// For each concept: its test iAP, and its experts with their weights.
    pub concepts: Vec<(f32, Vec<(String, f32)>)>,
}

pub fn evaluate_fusion(context: &mut TrainingContext, splits: &[ConceptSplit]) -> Result<Option<Results>> {
    let published = train_and_score(context, splits, Variant::Fn)?;
    if published.iter().all(|concept| concept.names.is_empty()) {
        return Ok(None);
    }
    let min_count = context.config.learning.get_min_expert_count();
    let (mut curves, mut methods) = (Vec::new(), Vec::new());
    for rule in Rule::ALL {
        for (variant, name) in [(Variant::Fn, "SWLF_FN"), (Variant::Vn, "SWLF_VN"), (Variant::Sfs, "SWLF_SFS")] {
            methods.push(evaluate_method(
                name,
                rule,
                &published,
                &select_weights(&published, variant, rule, min_count, |_| true),
            ));
        }
        curves.push(compute_curve(&published, rule));
    }
    let is_text = |input: Option<Input>| input == Some(Input::Text);
    let is_visual = |input: Option<Input>| !matches!(input, Some(Input::Text | Input::Capture));
    if [is_text, is_visual]
        .iter()
        .all(|is_included| published.iter().any(|concept| concept.inputs.iter().any(|&input| is_included(input))))
    {
        for (name, is_included) in
            [("SWLF_SFS, visual only", is_visual as fn(_) -> _), ("SWLF_SFS, text only", is_text)]
        {
            methods.push(evaluate_method(
                name,
                Rule::Weighted,
                &published,
                &select_weights(&published, Variant::Sfs, Rule::Weighted, min_count, is_included),
            ));
        }
    }
    let shrunk = train_and_score(context, splits, Variant::Shrunk)?;
    let experts = rank_experts(if context.config.learning.variant == Variant::Shrunk { &shrunk } else { &published });
    methods.insert(
        0,
        evaluate_method(
            "shrunk",
            Rule::Weighted,
            &shrunk,
            &shrunk.iter().map(|concept| concept.shrunk_weights.clone()).collect::<Vec<_>>(),
        ),
    );
    Ok(Some(Results {
        concepts: splits.iter().map(|split| split.concept.name.clone()).collect(),
        curves,
        methods,
        experts,
    }))
}

fn rank_experts(concepts: &[ConceptScores]) -> Vec<ExpertResult> {
    let names: BTreeSet<&String> = concepts.iter().flat_map(|concept| &concept.names).collect();
    let evaluate_expert = |name: &String| {
        let weights: Vec<Vec<f32>> = concepts
            .iter()
            .map(|concept| concept.names.iter().map(|other| f32::from(other == name)).collect())
            .collect();
        ExpertResult {
            auc: compute_mean(concepts.iter().map(|concept| concept.compute_auc(name))),
            method: evaluate_method(name, Rule::Weighted, concepts, &weights),
        }
    };
    let mut experts: Vec<ExpertResult> = names.into_iter().map(evaluate_expert).collect();
    experts.sort_by(|left, right| right.auc.total_cmp(&left.auc));
    experts
}

/// Returns each concept's weights under a published variant, among the experts whose input satisfies `is_included`.
fn select_weights(
    concepts: &[ConceptScores],
    variant: Variant,
    rule: Rule,
    min_count: usize,
    is_included: fn(Option<Input>) -> bool,
) -> Vec<Vec<f32>> {
    let paths = concepts.par_iter().map(|concept| {
        let experts: Vec<usize> =
            (0..concept.names.len()).filter(|&expert| is_included(concept.inputs[expert])).collect();
        let validation_scores = concept.select_validation_scores(&experts);
        (validation_scores.compute_selection_path(variant, rule), validation_scores, experts)
    });
    let paths: Vec<_> = paths.collect();
    let count = select_expert_count(&paths.iter().map(|(path, ..)| &path.curve).collect::<Vec<_>>(), min_count);
    let expand_weights = |(concept, (path, validation_scores, experts)): (
        &ConceptScores,
        &(SelectionPath, ValidationScores, Vec<usize>),
    )| {
        let mut weights = vec![0.0; concept.names.len()];
        experts
            .iter()
            .zip(validation_scores.compute_weights(path.select_experts(variant, count, min_count)))
            .for_each(|(&expert, weight)| weights[expert] = weight);
        weights
    };
    concepts.iter().zip(&paths).map(expand_weights).collect()
}

fn compute_curve(concepts: &[ConceptScores], rule: Rule) -> Curve {
    let curves = concepts.par_iter().map(|concept| {
        let validation_scores = concept.select_validation_scores(&(0..concept.names.len()).collect::<Vec<_>>());
        let path = validation_scores.compute_selection_path(Variant::Fn, rule);
        let test = (1..=path.order.len()).map(|count| {
            ConceptScores::compute_iap(&concept.test, rule, &validation_scores.compute_weights(&path.order[..count]))
        });
        (test.collect::<Vec<_>>(), path.curve)
    });
    let (test, validation): (Vec<_>, Vec<_>) = curves.unzip();
    Curve { rule, validation: compute_mean_curve(&validation), test: compute_mean_curve(&test) }
}

fn evaluate_method(name: &str, rule: Rule, scored: &[ConceptScores], weights: &[Vec<f32>]) -> Method {
    let evaluate_concept = |(concept, weights): (&ConceptScores, &Vec<f32>)| {
        let mut selected: Vec<_> =
            concept.names.iter().cloned().zip(weights.iter().copied()).filter(|&(_, weight)| weight > 0.0).collect();
        selected.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        (ConceptScores::compute_iap(&concept.test, rule, weights), selected)
    };
    let concepts: Vec<_> = scored.iter().zip(weights).map(evaluate_concept).collect();
    Method {
        name: name.into(),
        rule,
        experts: compute_mean(concepts.iter().map(|(_, selected)| selected.len() as f32)),
        validation: compute_mean(
            scored
                .iter()
                .zip(weights)
                .map(|(concept, weights)| ConceptScores::compute_iap(&concept.validation, rule, weights)),
        ),
        test: compute_mean(concepts.iter().map(|(iap, _)| *iap)),
        concepts,
    }
}
