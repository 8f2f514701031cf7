//! Tone mapping of the two HDR signals of ITU-R BT.2100.

use moxcms::{ColorProfile, TransferCharacteristics};

/// In cd/m², from ITU-R BT.2408.
const REFERENCE_WHITE: f32 = 203.0;
/// The peak luminance of the display that HLG is rendered for, in cd/m².
const HLG_PEAK: f32 = 1000.0;
/// Values up to this fraction of reference white are unchanged. Higher ones are compressed into the remaining range.
const KNEE: f32 = 0.75;
const LINEAR_STEP_COUNT: usize = 4096;

pub(super) struct ToneMap {
    is_hlg: bool,
    /// The linear light, from 0 to 1, of each 8-bit signal level.
    linear_light: [f32; 256],
    to_srgb_primaries: [[f32; 3]; 3],
    srgb_levels: [u8; LINEAR_STEP_COUNT + 1],
}

impl ToneMap {
    /// `None` unless the profile is for PQ or HLG.
    pub fn from_profile(profile: &ColorProfile) -> Option<Self> {
        let transfer = profile.cicp?.transfer_characteristics;
        let is_hlg = transfer == TransferCharacteristics::Hlg;
        let linearise = if is_hlg { compute_hlg_scene_light } else { compute_pq_display_light };
        (is_hlg || transfer == TransferCharacteristics::Smpte2084).then(|| Self {
            is_hlg,
            linear_light: std::array::from_fn(|level| linearise(level as f32 / 255.0)),
            to_srgb_primaries: profile.transform_matrix(&ColorProfile::new_srgb()).to_f32().v,
            srgb_levels: std::array::from_fn(|index| {
                (255.0 * TransferCharacteristics::Srgb.gamma(index as f64 / LINEAR_STEP_COUNT as f64)).round() as u8
            }),
        })
    }

    pub fn apply(&self, mut rgb: Vec<u8>) -> Vec<u8> {
        let dot = |a: [f32; 3], b: [f32; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        for pixel in rgb.as_chunks_mut::<3>().0 {
            let linear_light = pixel.map(|level| self.linear_light[usize::from(level)]);
            let peak =
                if self.is_hlg { HLG_PEAK * dot(linear_light, [0.2627, 0.6780, 0.0593]).powf(0.2) } else { 10_000.0 };
            let linear = self.to_srgb_primaries.map(|row| dot(row, linear_light) * peak / REFERENCE_WHITE);
            // A common gain for the three channels preserves the hue.
            let max_channel = linear.into_iter().fold(KNEE, f32::max);
            let excess = (max_channel - KNEE) / (1.0 - KNEE);
            let gain = (KNEE + (1.0 - KNEE) * excess / (1.0 + excess)) / max_channel;
            let quantise =
                |value: f32| ((value * gain * LINEAR_STEP_COUNT as f32 + 0.5) as usize).min(LINEAR_STEP_COUNT);
            *pixel = linear.map(|value| self.srgb_levels[quantise(value)]);
        }
        rgb
    }
}

fn compute_pq_display_light(signal: f32) -> f32 {
    let power = signal.powf(32.0 / 2523.0);
    ((power - 107.0 / 128.0).max(0.0) / (2413.0 / 128.0 - 2392.0 / 128.0 * power)).powf(8192.0 / 1305.0)
}

fn compute_hlg_scene_light(signal: f32) -> f32 {
    if signal <= 0.5 {
        signal * signal / 3.0
    } else {
        (((signal - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0
    }
}
