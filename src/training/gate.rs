//! Fits a model's gate: the lower bound on its linear score.

use ndarray::Array1;
use photogloss_algorithms::calibration::logit;
use photogloss_algorithms::matrix::argsort_descending;

use crate::models::constants::{CONSTANTS, GateConstants};
use crate::models::expert::Method;
use crate::models::model::Model;

/// Returns a linear score below that of every validation row whose confidence is above or near `threshold`.
/// `expert_scores[expert][row]` and `fused_scores[row]` are held-out scores.
pub fn fit_gate(model: &Model, expert_scores: &[Vec<f32>], fused_scores: &[f32], threshold: f32) -> Option<f32> {
    let GateConstants { min_validation_rows, extra_share, extra_rows, margin } = CONSTANTS.gate;
    let scaling = model.confidence.learned?;
    let has_linear_expert = model.experts.iter().any(|expert| matches!(expert.method, Method::Linear { .. }));
    if !(has_linear_expert && scaling.slope > 0.0 && fused_scores.len() >= min_validation_rows) {
        return None;
    }
    let pairs =
        fused_scores.iter().enumerate().map(|(row, &fused)| (fused, model.compute_linear_score(expert_scores, row)));
    let (fused, linear): (Vec<f32>, Vec<f32>) = pairs.filter(|(fused, linear)| !(fused + linear).is_nan()).unzip();
    let annotated_count = fused.iter().filter(|&&score| scaling.compute_logit(score) >= logit(threshold)).count();
    let top_count = annotated_count + (extra_share * annotated_count as f32) as usize + extra_rows;
    let order = argsort_descending(&fused);
    let (top_rows, other_rows) = order.split_at_checked(top_count)?;
    let other_scores: Array1<f32> = other_rows.iter().map(|&row| linear[row]).collect();
    let min_top_score = top_rows.iter().map(|&row| linear[row]).fold(f32::INFINITY, f32::min);
    (other_scores.len() > 1).then(|| min_top_score - margin * other_scores.std(0.0))
}
