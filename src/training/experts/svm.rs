//! One SVM expert for each concept and descriptor. Concepts that are learned together share the kernel matrix.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use photogloss_algorithms::kernel::Kernel;
use photogloss_algorithms::ranking::GroundTruth;
use photogloss_algorithms::svm::Svm;
use photogloss_algorithms::swlf::Variant;
use photogloss_sdk::{Input, Kernel as KernelKind};
use rayon::prelude::*;

use super::discriminant::select_classifier;
use super::text::MaskedText;
use super::{Candidate, Role, text};
use crate::database::{PictureId, StoredDescriptor};
use crate::models::constants::CONSTANTS;
use crate::models::expert::Method;
use crate::training::job::{TrainingContext, TrainingJob};
use crate::training::sample::{SampleRow, Target, TrainingSample};

/// A sample row's index in the kernel matrix. `None` if it has no vector, or is excluded from training and validation.
type KernelIndex = Option<usize>;

/// Returns a candidate for each job that has both classes in every training round.
pub fn train_svm_experts(
    context: &TrainingContext,
    descriptor: &StoredDescriptor,
    jobs: &[&TrainingJob],
) -> Result<Vec<Option<Candidate>>> {
    // Only embeddings train on all rows, since their experts usually have the highest weight.
    let is_used = |row: &SampleRow| row.is_validated || descriptor.declaration.kernel == KernelKind::Embedding;
    let rows = jobs.iter().flat_map(|job| &job.sample.rows).filter(|row| is_used(row));
    let by_hash: BTreeSet<_> = rows.map(|row| (row.example.hash, row.example.picture)).collect();
    let pictures: Vec<PictureId> = by_hash.into_iter().map(|(_, picture)| picture).collect();
    let stored = context.store.features().read_vectors(descriptor, &pictures)?;
    let pictures: Vec<PictureId> = pictures
        .into_iter()
        .zip(&stored.present)
        .filter_map(|(picture, is_present)| is_present.then_some(picture))
        .collect();
    let picture_indices: HashMap<PictureId, usize> = pictures.iter().copied().zip(0..).collect();
    let mut vectors = stored.select_present_rows();
    drop(stored);

    let mut kernel_indices_by_job = Vec::new();
    for job in jobs {
        let find_index = |row| picture_indices.get(&SampleRow::get_picture(row)).filter(|_| is_used(row));
        let mut kernel_indices: Vec<KernelIndex> = job.sample.rows.iter().map(|row| find_index(row).copied()).collect();
        if descriptor.declaration.input == Input::Text {
            append_masked_texts(
                &job.sample,
                &text::compute_masked_texts(context, &job.concept, &job.sample, descriptor)?,
                &mut kernel_indices,
                &mut vectors,
            )?;
        }
        kernel_indices_by_job.push(kernel_indices);
    }
    let kernel = context.fit_kernel(descriptor)?;
    let matrix = kernel.compute_gram_matrix(vectors.view());
    let role = match descriptor.declaration.kernel {
        _ if context.space.is_some_and(|space| space.descriptor.id == descriptor.id) => Role::Embedding,
        KernelKind::Embedding => Role::OtherEmbedding,
        _ => Role::Other,
    };
    let trainer = SvmTrainer {
        descriptor,
        role,
        kernel: &kernel,
        matrix: matrix.view(),
        pictures: &pictures,
        vectors: vectors.view(),
    };
    let variant = context.variant;
    Ok(jobs
        .par_iter()
        .zip(kernel_indices_by_job)
        .map(|(job, kernel_indices)| {
            let svm = trainer.train_candidate(&job.sample, &kernel_indices, variant)?;
            Some(match variant {
                Variant::Shrunk => select_classifier(svm, descriptor, job, vectors.view(), &kernel_indices),
                _ => svm,
            })
        })
        .collect())
}

/// Appends the `masked` vectors to `vectors`, points their rows at them, and excludes the rows that stratification does
/// not select.
fn append_masked_texts(
    sample: &TrainingSample,
    masked: &HashMap<usize, MaskedText>,
    kernel_indices: &mut [KernelIndex],
    vectors: &mut Array2<f32>,
) -> Result<()> {
    for (row_index, kernel_index) in kernel_indices.iter_mut().enumerate() {
        if let Some(MaskedText { vector, .. }) = masked.get(&row_index) {
            *kernel_index = vector.as_ref().map(|_| vectors.nrows());
            vector.iter().try_for_each(|vector| vectors.push_row(ArrayView1::from(vector)))?;
        }
    }
    let present: Vec<bool> = kernel_indices.iter().map(Option::is_some).collect();
    for (kernel_index, is_selected) in
        kernel_indices.iter_mut().zip(text::select_stratified_rows(sample, masked, &present))
    {
        *kernel_index = kernel_index.filter(|_| is_selected);
    }
    Ok(())
}

struct SvmTrainer<'a> {
    descriptor: &'a StoredDescriptor,
    role: Role,
    kernel: &'a Kernel,
    matrix: ArrayView2<'a, f32>,
    /// The pictures of the first rows. The remaining rows are masked texts, which the model stores inline.
    pictures: &'a [PictureId],
    vectors: ArrayView2<'a, f32>,
}

impl SvmTrainer<'_> {
    /// The expert is the mean of the solutions of all rounds.
    fn train_candidate(
        &self,
        sample: &TrainingSample,
        kernel_indices: &[KernelIndex],
        variant: Variant,
    ) -> Option<Candidate> {
        let rounds = sample.list_rounds();
        let solutions =
            rounds.par_iter().map(|&held_out_fold| self.train_round(sample, kernel_indices, held_out_fold, variant));
        let solutions: Vec<SvmSolution> = solutions.collect::<Option<_>>()?;
        let get_score = |(row, kernel_index): (&SampleRow, &KernelIndex)| {
            let round = rounds.iter().position(|held_out_fold| held_out_fold.is_none_or(|fold| fold == row.fold))?;
            Some(solutions[round].decisions[(*kernel_index)?])
        };
        let scores = sample.rows.iter().zip(kernel_indices).map(|pair| get_score(pair).unwrap_or(f32::NAN)).collect();

        let compute_mean =
            |value: &dyn Fn(&SvmSolution) -> f32| solutions.iter().map(value).sum::<f32>() / solutions.len() as f32;
        let support =
            (0..self.matrix.nrows()).map(|index| (index, compute_mean(&|solution| solution.coefficients[index])));
        let support = support.filter(|&(_, coefficient)| coefficient != 0.0);
        let (stored, inline): (Vec<_>, Vec<_>) = support.partition(|&(index, _)| index < self.pictures.len());
        let method = Method::Svm {
            descriptor: self.descriptor.id,
            kernel: self.kernel.clone(),
            pictures: stored.iter().map(|&(index, _)| self.pictures[index]).collect(),
            vectors: self.vectors.select(Axis(0), &inline.iter().map(|&(index, _)| index).collect::<Vec<_>>()),
            coefficients: stored.iter().chain(&inline).map(|&(_, coefficient)| coefficient).collect(),
            bias: compute_mean(&|solution| solution.bias),
        };
        Some(Candidate::new(self.descriptor.declaration.name.clone(), self.role, method, scores, sample))
    }

    /// Returns `None` unless the training rows have both classes.
    fn train_round(
        &self,
        sample: &TrainingSample,
        kernel_indices: &[KernelIndex],
        held_out_fold: Option<usize>,
        variant: Variant,
    ) -> Option<SvmSolution> {
        let list_rows =
            || sample.rows.iter().zip(kernel_indices).filter_map(|(row, kernel_index)| Some((row, (*kernel_index)?)));
        let examples = list_rows()
            .filter(|(row, _)| Some(row.fold) != held_out_fold)
            .map(|(row, index)| (index, row.target == Target::Positive));
        let examples: Vec<(usize, bool)> = examples.collect();
        let positive_count = examples.iter().filter(|(_, positive)| *positive).count();
        if positive_count == 0 || positive_count == examples.len() {
            return None;
        }
        let imbalance = (examples.len() - positive_count) as f32 / positive_count as f32;
        let mut svm = Svm::new(self.matrix, examples);
        if variant == Variant::Shrunk || held_out_fold.is_none() {
            let constants = &CONSTANTS.svm;
            let cost = if self.descriptor.declaration.kernel == KernelKind::Embedding {
                constants.embedding_cost
            } else {
                constants.classic_cost
            };
            svm.solve(cost * imbalance.sqrt().clamp(1.0, constants.max_positive_weight as f32), cost);
            return Some(SvmSolution::from_svm(&svm));
        }
        let validation = list_rows().filter(|(row, _)| Some(row.fold) == held_out_fold);
        let (validation_indices, positive): (Vec<usize>, Vec<bool>) =
            validation.map(|(row, index)| (index, row.target == Target::Positive)).unzip();
        let truth = GroundTruth::unweighted(positive);
        Some(search_positive_weight(&mut svm, &validation_indices, &truth))
    }
}

pub struct SvmSolution {
    coefficients: Vec<f32>,
    bias: f32,
    /// For every row of the kernel matrix.
    pub decisions: Vec<f32>,
}

impl SvmSolution {
    fn from_svm(svm: &Svm) -> Self {
        let coefficients = svm.get_coefficients().to_vec();
        Self {
            decisions: (0..coefficients.len()).map(|row| svm.compute_decision(row)).collect(),
            coefficients,
            bias: svm.get_bias(),
        }
    }
}

/// Returns the solution whose positive weight has the best iAP at `validation_indices`. Each solve is warm-started.
pub fn search_positive_weight(svm: &mut Svm, validation_indices: &[usize], truth: &GroundTruth) -> SvmSolution {
    let results = (1..=CONSTANTS.svm.max_positive_weight).map(|weight| {
        svm.solve(weight as f32, 1.0);
        (
            truth.compute_iap(&validation_indices.iter().map(|&index| svm.compute_decision(index)).collect::<Vec<_>>()),
            SvmSolution::from_svm(svm),
        )
    });
    results
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .expect("svm.max_positive_weight is at least 1")
        .1
}
