//! The steps from a concept to its model, shared by training passes and drafts.

use anyhow::Result;
use rayon::prelude::*;

use super::coverage::Coverage;
use super::fusion::Fusion;
use super::job::{TrainingContext, TrainingJob};
use crate::database::{Concept, DescriptorId, ModelRecord};
use crate::models::model::Model;

pub struct Trainer<'a> {
    pub context: &'a TrainingContext<'a>,
    pub fusion: Fusion,
    pub coverage: Coverage,
}

impl<'a> Trainer<'a> {
    pub fn new(context: &'a TrainingContext<'a>) -> Result<Self> {
        Ok(Self { context, fusion: Fusion::new(context.config, context.store)?, coverage: Coverage::default() })
    }

    /// Samples the concept's labels. The job gets the descriptors that suit the concept, pass `is_allowed` and cover
    /// the sample. The second result lists them before the coverage check.
    pub fn prepare_job(
        &mut self,
        concept: &Concept,
        is_allowed: impl Fn(DescriptorId) -> bool,
    ) -> Result<(TrainingJob, Vec<DescriptorId>)> {
        let mut job = self.context.create_job(concept, &self.context.store.labels().list_effective(concept.id)?)?;
        job.descriptors.retain(|&id| is_allowed(id));
        let suitable_descriptors = job.descriptors.clone();
        self.coverage.retain_covered_descriptors(self.context, &mut job)?;
        Ok((job, suitable_descriptors))
    }

    /// Trains, fuses and calibrates the experts of `jobs`. The result for a job without experts is `None`.
    pub fn train_batch(&self, mut jobs: Vec<TrainingJob>) -> Result<Vec<Option<(Model, ModelRecord)>>> {
        self.context.train_experts(&mut jobs)?;
        let (fusion, descriptors, variant) = (&self.fusion, &self.context.descriptors, self.context.variant);
        jobs.into_par_iter().map(|job| fusion.build_model(descriptors, variant, job)).collect()
    }
}
