//! Numerical algorithms. No module accesses a file, a database or a clock.

pub mod calibration;
pub mod codebook;
pub mod discriminant;
pub mod document;
pub mod duplicates;
pub mod evidence;
pub mod fingerprint;
pub mod folds;
pub mod frame_selection;
pub mod kernel;
pub mod linkage;
pub mod matrix;
pub mod metric;
pub mod mixture;
pub mod neighbours;
pub mod paes;
pub mod ranking;
pub mod sharpness;
pub mod signature;
pub mod significance;
pub mod svm;
pub mod swlf;
pub mod whitening;
