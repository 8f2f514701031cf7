//! How vectors are spread over ordinary photos. `examples/fit_tables.rs` fits the stored tables.

use std::sync::LazyLock;

use bytemuck::{Pod, Zeroable, pod_read_unaligned};

pub use crate::kernels::float::{add_scaled, dot, normalise};
pub use crate::kernels::{ByteVector, Vector, WIDTH};

pub const PHOTO_AXES: usize = 128;
pub const REGION_AXES: usize = 128;
pub const BLOCK_AXES: usize = 64;

pub(crate) static OF_PHOTOS: LazyLock<Gaussian> =
    LazyLock::new(|| Gaussian::read(include_bytes!("../tables/photos.bin")));
pub(crate) static OF_REGIONS: LazyLock<Gaussian> =
    LazyLock::new(|| Gaussian::read(include_bytes!("../tables/regions.bin")));
pub(crate) static OF_BLOCKS: LazyLock<Gaussian> =
    LazyLock::new(|| Gaussian::read(include_bytes!("../tables/blocks.bin")));

/// A table is this, and then its axes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub mean: Vector,
    /// The standard deviation that the axes leave unexplained in each dimension.
    pub residual: Vector,
}

/// A principal component.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Axis {
    pub deviation: f32,
    pub direction: ByteVector,
}

pub(crate) struct Gaussian {
    header: Header,
    axes: Vec<(f32, Vector)>,
}

impl Gaussian {
    fn read(table: &[u8]) -> Self {
        let (header, axes) = table.split_at(size_of::<Header>());
        let axes = axes.chunks(size_of::<Axis>()).map(pod_read_unaligned::<Axis>);
        Self {
            header: pod_read_unaligned(header),
            axes: axes.map(|it| (it.deviation, it.direction.vector())).collect(),
        }
    }

    /// The direction from the mean to `vector`, in the coordinates of the axes.
    pub fn project(&self, mut vector: Vector) -> Vec<f32> {
        add_scaled(&mut vector, -1.0, &self.header.mean);
        let mut coordinates: Vec<_> = self.axes.iter().map(|(_, direction)| dot(direction, &vector)).collect();
        normalise(&mut coordinates);
        coordinates
    }

    /// The same unit vectors every time, shifted so that chance does not move their mean.
    pub fn sample(&self, count: usize) -> Vec<Vector> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut normal = || (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos();
        let (mut samples, mut centre) = (Vec::new(), self.header.mean);
        for _ in 0..count {
            let mut sample = self.header.residual.map(|deviation| deviation * normal());
            self.axes
                .iter()
                .for_each(|(deviation, direction)| add_scaled(&mut sample, deviation * normal(), direction));
            add_scaled(&mut centre, -1.0 / count as f32, &sample);
            samples.push(sample);
        }
        for sample in &mut samples {
            add_scaled(sample, 1.0, &centre);
            normalise(sample);
        }
        samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::tests::assert_close;

    #[test]
    fn a_step_along_an_axis_projects_onto_that_axis() {
        assert_eq!(OF_BLOCKS.axes.len(), BLOCK_AXES);
        for (index, (deviation, direction)) in OF_BLOCKS.axes.iter().enumerate() {
            let mut vector = OF_BLOCKS.header.mean;
            add_scaled(&mut vector, *deviation, direction);
            assert_close(OF_BLOCKS.project(vector)[index], 1.0, 0.02);
        }
    }

    #[test]
    fn samples_are_repeatable_unit_vectors_with_the_stored_mean_and_spread() {
        let samples = OF_PHOTOS.sample(500);
        assert!(samples == OF_PHOTOS.sample(500));
        samples.iter().for_each(|sample| assert_close(dot(sample, sample), 1.0, 1e-5));
        for (deviation, direction) in [OF_PHOTOS.axes[0], OF_PHOTOS.axes[PHOTO_AXES - 1]] {
            let centre = dot(&OF_PHOTOS.header.mean, &direction);
            let offsets = samples.iter().map(|sample| (dot(sample, &direction) - centre) / deviation);
            assert_close(offsets.clone().sum::<f32>() / 500.0, 0.0, 0.1);
            assert_close(offsets.map(|offset| offset * offset).sum::<f32>() / 500.0, 1.0, 0.45);
        }
    }
}
