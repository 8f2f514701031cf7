//! Whether enough of a sample's pictures have a descriptor to validate an expert on it.

use std::collections::HashMap;

use anyhow::Result;
use photogloss_sdk::Kernel as KernelKind;

use super::eligibility::NOT_COMPUTED;
use super::job::{TrainingContext, TrainingJob};
use super::sample::{SampleRow, Target, TrainingSample};
use crate::database::{DescriptorId, PictureId, StoredDescriptor};
use crate::models::constants::CONSTANTS;

/// Caches which descriptors have been computed for each picture.
#[derive(Default)]
pub struct Coverage(pub HashMap<PictureId, Vec<DescriptorId>>);

impl Coverage {
    /// Removes the job's descriptors that do not cover its sample, or whose distance function is unavailable.
    pub fn retain_covered_descriptors(&mut self, context: &TrainingContext, job: &mut TrainingJob) -> Result<()> {
        if job.descriptors.is_empty() {
            return Ok(());
        }
        self.load_pictures(context, job.sample.list_pictures())?;
        for id in job.descriptors.clone() {
            let descriptor = context.get_descriptor(id);
            let has_distance =
                !descriptor.declaration.own_distance || context.plugins.is_ready(&descriptor.declaration);
            if !(has_distance && self.covers_validation_rows(&job.sample, descriptor)) {
                job.exclude_descriptor(descriptor, NOT_COMPUTED.into());
            }
        }
        Ok(())
    }

    pub fn covers_validation_rows(&self, sample: &TrainingSample, descriptor: &StoredDescriptor) -> bool {
        let rows = sample.rows.iter().filter(|row| row.is_validated);
        let positives = rows.clone().filter(|row| row.target == Target::Positive);
        // New positives get costly descriptors last. An expert without scores for them would gain by lowering the rest.
        let min_positive_percent =
            if descriptor.is_costly() { CONSTANTS.coverage.min_costly_positive_percent } else { 0 };
        sample.rows.iter().any(|row| self.has_feature(row, descriptor.id))
            && self.covers_percent(rows, descriptor.id, CONSTANTS.coverage.min_row_percent)
            && self.covers_percent(positives, descriptor.id, min_positive_percent)
    }

    /// Whether the job has retained `descriptor`, and `coverage.min_replacement_percent` of its positives have it.
    pub fn covers_positives(&self, job: &TrainingJob, descriptor: DescriptorId) -> bool {
        let positives = job.sample.filter_by_target(Target::Positive);
        job.descriptors.contains(&descriptor)
            && self.covers_percent(positives, descriptor, CONSTANTS.coverage.min_replacement_percent)
    }

    /// Returns the number of rows that the descriptor's expert can train on.
    pub fn count_training_rows(&self, sample: &TrainingSample, descriptor: &StoredDescriptor) -> usize {
        let is_used = |row: &SampleRow| row.is_validated || descriptor.declaration.kernel == KernelKind::Embedding;
        sample.rows.iter().filter(|row| is_used(row) && self.has_feature(row, descriptor.id)).count()
    }

    fn covers_percent<'a>(
        &self,
        rows: impl Iterator<Item = &'a SampleRow>,
        descriptor: DescriptorId,
        percent: usize,
    ) -> bool {
        let (covered_count, row_count) = rows.fold((0, 0), |(covered_count, row_count), row| {
            (covered_count + usize::from(self.has_feature(row, descriptor)), row_count + 1)
        });
        100 * covered_count >= percent * row_count
    }

    fn has_feature(&self, row: &SampleRow, descriptor: DescriptorId) -> bool {
        self.0[&row.get_picture()].contains(&descriptor)
    }

    fn load_pictures(&mut self, context: &TrainingContext, mut pictures: Vec<PictureId>) -> Result<()> {
        pictures.retain(|picture| !self.0.contains_key(picture));
        pictures.sort_unstable();
        self.0.extend(pictures.iter().map(|&picture| (picture, Vec::new())));
        for descriptor in &context.descriptors {
            for picture in context.store.features().filter_described(descriptor.id, &pictures)? {
                self.0.entry(picture).or_default().push(descriptor.id);
            }
        }
        Ok(())
    }
}
