//! Conversion from a photo's colour space to sRGB.

mod hdr;
mod ycbcr;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use image::RgbImage;
use moxcms::{
    CicpColorPrimaries, CicpProfile, ColorProfile, DataColorSpace, Layout, MatrixCoefficients, TransferCharacteristics,
    Transform8BitExecutor, TransformOptions,
};

use super::raster::Raster;
use hdr::ToneMap;
pub(super) use ycbcr::YCbCr;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum ColourSpace {
    /// Treated as sRGB.
    Unmarked,
    AdobeRgb,
    Icc(Vec<u8>),
    /// Code points of ITU-T H.273.
    Coded {
        primaries: u8,
        transfer: u8,
    },
}

impl From<Option<Vec<u8>>> for ColourSpace {
    fn from(icc: Option<Vec<u8>>) -> Self {
        icc.map_or(Self::Unmarked, Self::Icc)
    }
}

enum Conversion {
    Profile(Arc<Transform8BitExecutor>),
    Hdr(Box<ToneMap>),
}

/// A photo library has few distinct profiles, and building a transform can take longer than decoding a photo.
const MAX_CACHED_CONVERSIONS: usize = 16;

thread_local! {
    static CONVERSIONS: RefCell<HashMap<(ColourSpace, usize), Option<Conversion>>> = RefCell::default();
}

/// Like image viewers, ignores a profile that is corrupt or does not match `raster.channels`.
pub(super) fn to_srgb(raster: Raster, space: ColourSpace) -> RgbImage {
    let (width, height) = raster.size;
    let rgb = CONVERSIONS.with_borrow_mut(|cache| {
        if cache.len() > MAX_CACHED_CONVERSIONS {
            cache.clear();
        }
        match cache
            .entry((space, raster.channels))
            .or_insert_with_key(|(space, channels)| create_conversion(space, *channels))
        {
            Some(Conversion::Profile(transform)) => {
                let mut rgb = vec![0; raster.samples.len() / raster.channels * 3];
                transform.transform(&raster.samples, &mut rgb).map_or_else(|_| to_rgb_without_profile(raster), |()| rgb)
            }
            Some(Conversion::Hdr(tone_map)) => tone_map.apply(to_rgb_without_profile(raster)),
            None => to_rgb_without_profile(raster),
        }
    });
    RgbImage::from_raw(width, height, rgb).expect("the buffer has 3 samples per pixel")
}

fn to_rgb_without_profile(raster: Raster) -> Vec<u8> {
    let compute_reflectance = |ink: u8, black: u8| ((u32::from(!ink) * u32::from(!black) + 127) / 255) as u8;
    match raster.channels {
        1 => raster.samples.iter().flat_map(|&grey| [grey; 3]).collect(),
        4 => raster
            .samples
            .as_chunks()
            .0
            .iter()
            .flat_map(|&[c, m, y, k]| [c, m, y].map(|ink| compute_reflectance(ink, k)))
            .collect(),
        _ => raster.samples,
    }
}

/// Returns `None` if no conversion is needed, or if the profile is unusable.
fn create_conversion(space: &ColourSpace, channels: usize) -> Option<Conversion> {
    let profile = match space {
        ColourSpace::Unmarked => return None,
        ColourSpace::AdobeRgb => ColorProfile::new_adobe_rgb(),
        ColourSpace::Icc(icc) => ColorProfile::new_from_slice(icc).ok()?,
        ColourSpace::Coded { primaries, transfer } => create_cicp_profile(*primaries, *transfer)?,
    };
    if let Some(tone_map) = ToneMap::from_profile(&profile) {
        return Some(Conversion::Hdr(Box::new(tone_map)));
    }
    let layout = match (profile.color_space, channels) {
        (DataColorSpace::Gray, 1) => Layout::Gray,
        (DataColorSpace::Rgb, 3) => Layout::Rgb,
        (DataColorSpace::Cmyk, 4) => Layout::Rgba,
        _ => return None,
    };
    let srgb = ColorProfile::new_srgb();
    let transform = profile.create_transform_8bit(layout, &srgb, Layout::Rgb, TransformOptions::default()).ok()?;
    (layout != Layout::Rgb || !is_near_identity(&*transform)).then_some(Conversion::Profile(transform))
}

fn create_cicp_profile(primaries: u8, transfer: u8) -> Option<ColorProfile> {
    use TransferCharacteristics::{Bt470Bg, Bt470M, Hlg, Linear, Smpte2084, Srgb};
    let color_primaries = match primaries.try_into().ok()? {
        CicpColorPrimaries::Unspecified | CicpColorPrimaries::Reserved => CicpColorPrimaries::Bt709,
        specified => specified,
    };
    let transfer_characteristics = match transfer.try_into().ok()? {
        supported @ (Bt470M | Bt470Bg | Linear | Smpte2084 | Hlg) => supported,
        // The video transfer functions are scene-referred. Viewers display such pictures with the sRGB function.
        _ => Srgb,
    };
    let matrix_coefficients = MatrixCoefficients::Identity;
    let code_points = CicpProfile { color_primaries, transfer_characteristics, matrix_coefficients, full_range: true };
    Some(ColorProfile::new_from_cicp(code_points))
}

/// Most profiles are a vendor's sRGB. Skipping those saves time, and stripping one does not change the pixels.
fn is_near_identity(transform: &Transform8BitExecutor) -> bool {
    let probe: Vec<u8> =
        (0..6 * 6 * 6).flat_map(|index| [index % 6, index / 6 % 6, index / 36].map(|step| 20 + 45 * step)).collect();
    let mut converted = probe.clone();
    transform.transform(&probe, &mut converted).is_ok() && probe.iter().zip(converted).all(|(a, b)| a.abs_diff(b) <= 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert_pixel(samples: &[u8], space: ColourSpace) -> [u8; 3] {
        to_srgb(Raster { size: (1, 1), channels: samples.len(), samples: samples.to_vec() }, space)[(0, 0)].0
    }

    fn assert_near(actual: [u8; 3], expected: [u8; 3]) {
        assert!(actual.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 2), "got {actual:?}, expected {expected:?}");
    }

    #[test]
    fn wide_gamut_conversion_matches_published_matrices() {
        // Each input is sRGB (200, 100, 50), converted with the matrices of CSS Color 4.
        let orange = [200, 100, 50];
        assert_near(convert_pixel(&[187, 105, 62], ColourSpace::Coded { primaries: 12, transfer: 13 }), orange);
        assert_near(convert_pixel(&[177, 100, 56], ColourSpace::AdobeRgb), orange);
        assert_near(convert_pixel(&[187, 105, 62], ColorProfile::new_display_p3().encode().ok().into()), orange);
    }

    #[test]
    fn srgb_corrupt_and_mismatched_profiles_are_ignored() {
        for icc in [ColorProfile::new_srgb().encode().unwrap(), b"damaged".to_vec()] {
            assert!(create_conversion(&ColourSpace::Icc(icc), 3).is_none());
        }
        assert_eq!(convert_pixel(&[90], ColourSpace::AdobeRgb), [90; 3]);
        assert_eq!(convert_pixel(&[255, 0, 55, 51], ColourSpace::Unmarked), [0, 204, 160]);
    }

    #[test]
    fn hdr_tone_mapping_matches_bt_2408_levels() {
        // An 18% grey card is at 38% of both signals; reference white is at 58% of PQ and 75% of HLG.
        for (transfer, white) in [(16, 148), (18, 191)] {
            let convert_grey = |signal| convert_pixel(&[signal; 3], ColourSpace::Coded { primaries: 9, transfer });
            assert_near(convert_grey(0), [0; 3]);
            assert_near(convert_grey(97), [101; 3]);
            assert_near(convert_grey(white), [240; 3]);
            assert_near(convert_grey(255), [254; 3]);
        }
    }
}
