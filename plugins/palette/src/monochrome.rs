//! Detects black-and-white photos.

use photogloss_imaging::colour::grey;

/// The largest difference between the channels of a neutral pixel. It allows for JPEG and scanner noise.
const MAX_NEUTRAL_CHROMA: u8 = 10;
const MAX_CHROMATIC_SHARE: f32 = 0.003;

/// A document has at least `MIN_PAPER_SHARE` of its pixels at or above `MIN_PAPER_LUMA`.
const MIN_PAPER_LUMA: usize = 176;
const MIN_PAPER_SHARE: f32 = 0.7;
/// A night shot has at least `MIN_NIGHT_SHARE` of its pixels below `NIGHT_LUMA_LIMIT`.
const NIGHT_LUMA_LIMIT: usize = 40;
const MIN_NIGHT_SHARE: f32 = 0.75;
/// A flat image has at least `MIN_FLAT_SHARE` of its pixels within `FLAT_LEVEL_COUNT` consecutive luma levels.
const FLAT_LEVEL_COUNT: usize = 48;
const MIN_FLAT_SHARE: f32 = 0.85;

pub fn is_monochrome(pixels: &[[u8; 3]]) -> bool {
    let is_chromatic =
        |&&[red, green, blue]: &&[u8; 3]| red.max(green).max(blue) - red.min(green).min(blue) > MAX_NEUTRAL_CHROMA;
    pixels.iter().filter(is_chromatic).count() as f32 <= MAX_CHROMATIC_SHARE * pixels.len() as f32
}

/// Returns false for the luma histogram of a document, a night shot or a flat image, which are neutral in colour too.
pub fn has_photographic_tones(pixels: &[[u8; 3]]) -> bool {
    let mut histogram = [0_u32; 256];
    pixels.iter().for_each(|&pixel| histogram[usize::from(grey(pixel))] += 1);
    let compute_share = |bins: &[u32]| bins.iter().sum::<u32>() as f32 / pixels.len() as f32;
    compute_share(&histogram[MIN_PAPER_LUMA..]) < MIN_PAPER_SHARE
        && compute_share(&histogram[..NIGHT_LUMA_LIMIT]) < MIN_NIGHT_SHARE
        && histogram.windows(FLAT_LEVEL_COUNT).all(|bins| compute_share(bins) < MIN_FLAT_SHARE)
}
