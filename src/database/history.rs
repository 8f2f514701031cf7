//! The latest trainings of each concept.

use std::collections::BTreeMap;

use anyhow::Result;
use rusqlite::Row;

use super::models::round_to_six_decimals;
use super::{ConceptId, ModelRecord, WeightRecord, to_json};

const MAX_RUNS_PER_CONCEPT: i64 = 100;
/// The trigger of the frequent trainings during indexing. Of consecutive ones, only the last is kept.
pub const BACKLOG_TRIGGER: &str = "backlog";

#[derive(Debug, Default, PartialEq)]
pub struct TrainingRun {
    pub positive_count: i64,
    pub negative_count: i64,
    pub iap: Option<f64>,
    pub annotation_count: i64,
    /// The weights above 0, by name.
    pub fusion_weights: BTreeMap<String, f64>,
    pub metric_weights: BTreeMap<String, f64>,
}

fn read_run(row: &Row) -> Result<TrainingRun> {
    Ok(TrainingRun {
        positive_count: row.get(0)?,
        negative_count: row.get(1)?,
        iap: row.get(2)?,
        annotation_count: row.get(3)?,
        fusion_weights: serde_json::from_str(row.get_ref(4)?.as_str()?)?,
        metric_weights: serde_json::from_str(row.get_ref(5)?.as_str()?)?,
    })
}

fn collect_weights(records: &[WeightRecord]) -> BTreeMap<String, f64> {
    let selected = records.iter().filter(|record| record.weight > 0.0);
    selected.map(|record| (record.name.clone(), round_to_six_decimals(record.weight))).collect()
}

define_part! {
    /// The latest trainings of each concept.
    history -> History
}

impl History<'_> {
    /// Records `model`, which must be published, unless its run equals the last one. Returns the last run, or an empty
    /// one, and the new run.
    pub fn append(&self, model: &ModelRecord, trigger: &str) -> Result<(TrainingRun, TrainingRun)> {
        let concept = model.concept;
        let run = TrainingRun {
            positive_count: model.positive_count as i64,
            negative_count: model.negative_count as i64,
            iap: model.iap.map(round_to_six_decimals),
            annotation_count: self.query_value("SELECT count(*) FROM annotation WHERE concept_id = ?", [concept])?,
            fusion_weights: collect_weights(&model.experts),
            metric_weights: collect_weights(&model.metric_weights),
        };
        let sql = "SELECT positive_count, negative_count, iap, annotation_count, fusion_weights, metric_weights
                   FROM training_run WHERE concept_id = ? ORDER BY id DESC LIMIT 1";
        let last_run = self.query_rows::<_, Vec<_>>(sql, [concept], read_run)?.pop().unwrap_or_default();
        if run != last_run {
            self.insert_run(concept, trigger, &run)?;
        }
        Ok((last_run, run))
    }

    fn insert_run(&self, concept: ConceptId, trigger: &str, run: &TrainingRun) -> Result<()> {
        if trigger == BACKLOG_TRIGGER {
            self.execute(
                "DELETE FROM training_run WHERE id = (SELECT max(id) FROM training_run WHERE concept_id = ?) AND trigger = ?",
                (concept, trigger),
            )?;
        }
        self.execute(
            "INSERT INTO training_run (concept_id, trigger, positive_count, negative_count, iap, annotation_count,
                                       fusion_weights, metric_weights)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                concept,
                trigger,
                run.positive_count,
                run.negative_count,
                run.iap,
                run.annotation_count,
                to_json(&run.fusion_weights),
                to_json(&run.metric_weights),
            ),
        )?;
        self.execute(
            "DELETE FROM training_run
             WHERE id IN (SELECT id FROM training_run WHERE concept_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
            (concept, MAX_RUNS_PER_CONCEPT),
        )
        .map(drop)
    }
}
