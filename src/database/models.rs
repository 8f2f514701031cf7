//! The published models.

use std::collections::HashMap;

use anyhow::Result;

use super::{ConceptId, DescriptorId, Prediction, StateKey, to_json};

/// The stored form of a concept's model.
pub struct ModelRecord {
    pub concept: ConceptId,
    pub inputs_hash: i64,
    /// The numbers of labels. A model without any is zero-shot.
    pub positive_count: usize,
    pub negative_count: usize,
    pub withheld_reason: Option<String>,
    pub iap: Option<f32>,
    pub curve: Vec<f32>,
    pub body: Vec<u8>,
    pub descriptors: Vec<DescriptorId>,
    /// Every expert and block descriptor that was considered.
    pub experts: Vec<WeightRecord>,
    pub metric_weights: Vec<WeightRecord>,
}

/// The weight of an expert or a block descriptor, and the reason for it.
#[derive(Clone, Debug, Default)]
pub struct WeightRecord {
    pub name: String,
    pub weight: f32,
    pub reason: String,
    /// An expert's held-out figures.
    pub iap: Option<f32>,
    pub auc: Option<f32>,
}

define_part! {
    /// The published models.
    models -> Models
}

impl Models<'_> {
    /// The fingerprint of each model's training inputs.
    pub fn list_input_hashes(&self) -> Result<HashMap<ConceptId, i64>> {
        self.query_rows("SELECT concept_id, inputs FROM model", [], |row| Ok(row.try_into()?))
    }

    pub fn exists(&self, concept: ConceptId) -> Result<bool> {
        self.query_value("SELECT EXISTS (SELECT 1 FROM model WHERE concept_id = ?)", [concept])
    }

    /// The serialised model of `concept`, or of every concept if it is `None`.
    pub fn list_bodies(&self, concept: Option<ConceptId>) -> Result<Vec<(ConceptId, Vec<u8>)>> {
        self.query_rows("SELECT concept_id, body FROM model WHERE ?1 IS NULL OR concept_id = ?1", [concept], |row| {
            Ok(row.try_into()?)
        })
    }

    /// Forces the next training pass to retrain the model of `concept`.
    pub fn invalidate(&self, concept: ConceptId) -> Result<()> {
        self.write(|| {
            let changed_count =
                self.execute("UPDATE model SET inputs = 0 WHERE concept_id = ? AND inputs", [concept])?;
            if changed_count > 0 { self.state().increment(StateKey::InputsVersion) } else { Ok(()) }
        })
    }

    pub fn list_validation_curves(&self) -> Result<Vec<Vec<f32>>> {
        let sql = "SELECT curve FROM model JOIN concept ON id = concept_id ORDER BY name";
        self.query_rows(sql, [], |row| Ok(serde_json::from_str(row.get_ref(0)?.as_str()?)?))
    }

    /// Replaces a concept's model, and its predictions with those made of the pictures up to `revision`.
    /// A picture that awaits a feature keeps its last prediction. Does nothing if the concept was removed or became a
    /// person meanwhile.
    pub fn publish(&self, model: &ModelRecord, predictions: &[Prediction], revision: i64) -> Result<()> {
        let concept = model.concept;
        self.write(|| {
            if self.people().find_by_concept(concept)?.is_some() {
                return Ok(());
            }
            let kept_predictions = self.predictions().list_awaiting(concept)?;
            self.delete(concept)?;
            let inserted_count = self.execute(
                "INSERT INTO model (concept_id, inputs, source, withheld, iap, curve, body)
                 SELECT id, ?, ?, ?, ?, ?, ? FROM concept WHERE id = ? AND NOT removed",
                (
                    model.inputs_hash,
                    if model.positive_count + model.negative_count > 0 { "learned" } else { "zero-shot" },
                    &model.withheld_reason,
                    model.iap.map(round_to_six_decimals),
                    to_json(&model.curve),
                    &model.body,
                    concept,
                ),
            )?;
            if inserted_count == 0 {
                return Ok(());
            }
            self.execute(
                "INSERT INTO model_descriptor
                 SELECT ?, id FROM descriptor WHERE id IN (SELECT value FROM json_each(?))",
                (concept, to_json(&model.descriptors)),
            )?;
            let mut score_indices = 0_u32..;
            for WeightRecord { name, weight, reason, iap, auc } in &model.experts {
                let score_index = (*weight > 0.0).then(|| score_indices.next());
                let [iap, auc] = [iap, auc].map(|value| value.map(round_to_six_decimals));
                let row = (concept, name, round_to_six_decimals(*weight), iap, score_index, auc, reason);
                self.execute("INSERT INTO fusion_weight VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
            }
            for WeightRecord { name, weight, reason, .. } in &model.metric_weights {
                let row = (concept, name, round_to_six_decimals(*weight), reason);
                self.execute("INSERT INTO metric_weight VALUES (?, ?, ?, ?)", row)?;
            }
            self.predictions().insert(predictions)?;
            self.predictions().insert(&kept_predictions)?;
            self.state().set(StateKey::Watermark, self.state().get(StateKey::Watermark)?.min(revision))
        })
    }

    pub fn delete(&self, concept: ConceptId) -> Result<()> {
        self.write(|| {
            self.execute("DELETE FROM model WHERE concept_id = ?", [concept])
                .and_then(|_| self.state().increment(StateKey::ModelsVersion))
        })
    }
}

/// Hides from SQL clients the spurious digits of widening an `f32`.
pub(super) fn round_to_six_decimals(value: f32) -> f64 {
    (f64::from(value) * 1e6).round() / 1e6
}
