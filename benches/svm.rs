//! The Rust side of `benches/svm.py`: for each concept, the search of the positive weight from 1 to 30.
//!
//! Arguments: `rbf` or `chi-squared`, a file of f32 vectors, a file with a byte for each concept and vector, and the
//! number of vectors.
//! The first half of the vectors trains, and the second validates. Prints the seconds and the validation MiAP.

use std::time::Instant;

use ndarray::{Array2, s};
use photogloss::training::experts::svm::search_positive_weight;
use photogloss_algorithms::kernel::Kernel;
use photogloss_algorithms::ranking::GroundTruth;
use photogloss_algorithms::svm::Svm;
use photogloss_sdk::Kernel as KernelKind;
use rayon::prelude::*;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [kernel, vectors, labels, vector_count] = &arguments[..] else {
        println!("benches/svm.py runs this");
        return Ok(());
    };
    let vector_count: usize = vector_count.parse()?;
    let values: Vec<f32> =
        std::fs::read(vectors)?.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    let vectors = Array2::from_shape_vec((vector_count, values.len() / vector_count), values)?;
    let labels = std::fs::read(labels)?;

    let started = Instant::now();
    let kind = if kernel == "rbf" { KernelKind::Embedding } else { KernelKind::ChiSquared };
    let matrix = Kernel::fit(kind, vectors.slice(s![..vector_count / 2, ..])).compute_gram_matrix(vectors.view());
    let validation: Vec<usize> = (vector_count / 2..vector_count).collect();
    let iaps = labels.par_chunks(vector_count).map(|labels| {
        let truth = GroundTruth::unweighted(validation.iter().map(|&row| labels[row] == 1).collect());
        let mut svm = Svm::new(matrix.view(), (0..vector_count / 2).map(|row| (row, labels[row] == 1)));
        truth.compute_iap(&search_positive_weight(&mut svm, &validation, &truth).decisions[vector_count / 2..])
    });
    let miap = iaps.sum::<f32>() / (labels.len() / vector_count) as f32;
    println!("{} {miap}", started.elapsed().as_secs_f32());
    Ok(())
}
