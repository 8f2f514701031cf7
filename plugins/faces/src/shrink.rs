//! Shrinks an image by a whole factor.

use photogloss_sdk::Crop;

/// Averages squares of `factor` × `factor` pixels, and drops the incomplete ones at the right and the bottom.
pub fn shrink_image(image: &Crop, factor: usize) -> Crop {
    let (width, height, area) = (image.width / factor, image.height / factor, (factor * factor) as u32);
    let mut pixels = Vec::with_capacity(width * height);
    let mut column_sums = vec![[0_u32; 3]; image.width];
    for band in image.pixels.chunks_exact(image.width * factor) {
        column_sums.fill([0; 3]);
        for row in band.chunks(image.width) {
            let sums = column_sums.as_flattened_mut().iter_mut();
            sums.zip(row.as_flattened()).for_each(|(sum, &value)| *sum += u32::from(value));
        }
        pixels.extend(column_sums.chunks_exact(factor).map(|sums| {
            [0, 1, 2].map(|channel| ((sums.iter().map(|sum| sum[channel]).sum::<u32>() + area / 2) / area) as u8)
        }));
    }
    Crop { pixels, width, height }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrunk_pixel_is_the_rounded_mean_of_its_square() {
        let mut random = fastrand::Rng::with_seed(3);
        for factor in 1..=8 {
            let [width, height] = [(); 2].map(|()| random.usize(8..60));
            let pixels = std::iter::repeat_with(|| [random.u8(..); 3]).take(width * height).collect();
            let image = Crop { pixels, width, height };
            let shrunk = shrink_image(&image, factor);
            assert_eq!(shrunk.pixels.len(), (image.width / factor) * (image.height / factor));
            for (index, pixel) in shrunk.pixels.iter().enumerate() {
                let corner = (index / shrunk.width * image.width + index % shrunk.width) * factor;
                let square = (0..factor * factor).map(|cell| corner + cell / factor * image.width + cell % factor);
                let sum: f64 = square.map(|index| f64::from(image.pixels[index][1])).sum();
                assert_eq!(f64::from(pixel[1]), (sum / (factor * factor) as f64).round());
            }
        }
    }
}
