//! A photo's text regions as one feature. Their vectors take two bits a value, so that two photos share a page.

use half::f16;
use ndarray::{Array1, ArrayView1, ArrayView2, Axis, s};
use photogloss_sdk::{Finding, MAX_TEXT_REGIONS, Rect};

/// A row of the feature is a region's vector, followed by the `x`, `y`, `width` and `height` of its box.
pub const BOX_LENGTH: usize = 4;
/// The levels of the optimal two-bit quantizer of a normal distribution (Max, 1960), and its upper threshold.
const LEVELS: [f32; 4] = [-1.51, -0.453, 0.453, 1.51];
const THRESHOLD: f32 = 0.982;
/// The mean has 16 levels, at the signed squares of -7.5 to 7.5, since a few of its values are far larger than the rest.
const MAX_MEAN_ROOT: f32 = 7.5;

pub fn count_values(dimension: usize) -> usize {
    MAX_TEXT_REGIONS * (dimension + BOX_LENGTH)
}

/// Returns the feature of the most confident regions. Fewer than `MAX_TEXT_REGIONS` are repeated.
pub fn concatenate_regions(findings: &[Finding]) -> Vec<f32> {
    let get_row = |finding: &Finding| match finding {
        Finding::Region { vector, confidence, rect } => {
            Some((*confidence, [vector, &[rect.x, rect.y, rect.width, rect.height][..]].concat()))
        }
        _ => None,
    };
    let mut rows: Vec<_> = findings.iter().filter_map(get_row).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    rows.iter().cycle().take(MAX_TEXT_REGIONS).flat_map(|(_, row)| row).copied().collect()
}

/// The regions of one or more photos, `MAX_TEXT_REGIONS` rows for each.
#[derive(Clone, Copy)]
pub struct RegionRows<'a>(ArrayView2<'a, f32>);

impl<'a> RegionRows<'a> {
    pub fn new(values: &'a [f32], dimension: usize) -> Self {
        let shape = (values.len() / (dimension + BOX_LENGTH), dimension + BOX_LENGTH);
        Self(ArrayView2::from_shape(shape, values).expect("`values` holds whole rows"))
    }

    pub fn get_vectors(self) -> ArrayView2<'a, f32> {
        self.0.slice_move(s![.., ..self.0.ncols() - BOX_LENGTH])
    }

    pub fn get_rect(self, row: usize) -> Rect {
        let [x, y, width, height] = std::array::from_fn(|index| self.0[[row, self.0.ncols() - BOX_LENGTH + index]]);
        Rect { x, y, width, height }
    }
}

/// Encodes the regions' mean, and then each region's box and its difference from the decoded mean.
pub(super) fn encode_regions(values: &[f32], dimension: usize) -> Vec<u8> {
    let rows = RegionRows::new(values, dimension);
    let mean = rows.get_vectors().mean_axis(Axis(0)).expect("there are MAX_TEXT_REGIONS rows");
    let step = mean.fold(f32::MIN_POSITIVE, |max, value| value.abs().max(max)) / MAX_MEAN_ROOT.powi(2);
    let quantize_mean = |value: &f32| ((value.abs() / step).sqrt().copysign(*value) + MAX_MEAN_ROOT).round() as u8;
    let mut bytes = step.to_le_bytes().to_vec();
    bytes.extend(pack_codes::<2>(mean.map(quantize_mean)));
    let decoded_mean = decode_mean(&bytes, dimension);
    for (row, vector) in rows.get_vectors().outer_iter().enumerate() {
        let Rect { x, y, width, height } = rows.get_rect(row);
        bytes.extend([x, y, x + width, y + height].map(|edge| (edge * 255.0).round() as u8));
        let residual = &vector - &ArrayView1::from(&decoded_mean);
        let deviation = (residual.dot(&residual) / dimension as f32).sqrt();
        let quantize =
            |&value: &f32| [-THRESHOLD, 0.0, THRESHOLD].iter().filter(|&&edge| value > edge * deviation).count();
        bytes.extend(f16::from_f32(deviation).to_le_bytes());
        bytes.extend(pack_codes::<4>(residual.map(|value| quantize(value) as u8)));
    }
    bytes
}

/// Packs `CODES_PER_BYTE` codes into each byte, from its lowest bits.
fn pack_codes<const CODES_PER_BYTE: usize>(codes: Array1<u8>) -> Vec<u8> {
    let pack_byte = |codes: &[u8]| codes.iter().rev().fold(0, |byte, code| byte << (8 / CODES_PER_BYTE) | code);
    codes.to_vec().chunks(CODES_PER_BYTE).map(pack_byte).collect()
}

fn decode_mean(bytes: &[u8], dimension: usize) -> Vec<f32> {
    let (step, codes) = bytes.split_first_chunk().expect("the length is checked");
    let levels: [f32; 16] = std::array::from_fn(|code| {
        let root = code as f32 - MAX_MEAN_ROOT;
        root * root.abs() * f32::from_le_bytes(*step)
    });
    (0..dimension).map(|index| levels[usize::from(codes[index / 2] >> (index % 2 * 4) & 15)]).collect()
}

/// Returns `None` if `bytes` does not have the length that `values` needs.
pub(super) fn decode_regions(bytes: &[u8], values: &mut [f32]) -> Option<()> {
    /// The four levels that each byte encodes.
    static BYTE_LEVELS: std::sync::LazyLock<[[f32; 4]; 256]> =
        std::sync::LazyLock::new(|| std::array::from_fn(|byte| [0, 2, 4, 6].map(|shift| LEVELS[byte >> shift & 3])));
    let dimension = (values.len() / MAX_TEXT_REGIONS).checked_sub(BOX_LENGTH)?;
    let record_length = BOX_LENGTH + size_of::<f16>() + dimension.div_ceil(4);
    let (mean_bytes, records) = bytes.split_at_checked(size_of::<f32>() + dimension.div_ceil(2))?;
    (records.len() == MAX_TEXT_REGIONS * record_length).then_some(())?;
    let mut mean = decode_mean(mean_bytes, dimension);
    // The last group of four may extend into the box, which is written afterwards.
    mean.resize(dimension.next_multiple_of(4), 0.0);
    let byte_levels = &*BYTE_LEVELS;
    for (row, record) in values.chunks_exact_mut(dimension + BOX_LENGTH).zip(records.chunks_exact(record_length)) {
        let (&[left, top, right, bottom, low, high], codes) = record.split_first_chunk()?;
        let deviation = f16::from_le_bytes([low, high]).to_f32();
        for ((group, mean), &byte) in row.as_chunks_mut::<4>().0.iter_mut().zip(mean.as_chunks::<4>().0).zip(codes) {
            *group = std::array::from_fn(|index| mean[index] + deviation * byte_levels[usize::from(byte)][index]);
        }
        let [left, top, right, bottom] = [left, top, right, bottom].map(|edge| f32::from(edge) / 255.0);
        row[dimension..].copy_from_slice(&[left, top, right - left, bottom - top]);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_findings(count: usize, dimension: usize) -> Vec<Finding> {
        let mut random = fastrand::Rng::with_seed(dimension as u64);
        let mut generate_normal = move || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
        // As in real embeddings, the first value is an outlier that all regions share.
        let mean: Vec<f32> = (0..dimension).map(|index| if index == 0 { 20.0 } else { generate_normal() }).collect();
        let create_region = |index: usize| Finding::Region {
            vector: mean.iter().map(|value| value + generate_normal()).collect(),
            confidence: index as f32 / count as f32,
            rect: Rect { x: 0.2, y: 0.0, width: 0.4, height: 1.0 },
        };
        (0..count).map(create_region).collect()
    }

    #[test]
    fn error_is_near_that_of_the_optimal_quantizer() {
        for dimension in [61, 768] {
            let values = concatenate_regions(&generate_findings(MAX_TEXT_REGIONS, dimension));
            let (bytes, mut decoded) = (encode_regions(&values, dimension), vec![0.0; count_values(dimension)]);
            decode_regions(&bytes, &mut decoded).unwrap();
            let [expected, actual] = [&values, &decoded].map(|values| RegionRows::new(values, dimension));
            let squared_error = (&expected.get_vectors() - &actual.get_vectors()).pow2().mean().unwrap();
            assert!((0.09..0.15).contains(&squared_error), "{squared_error}; Max's figure is 0.1175");
            let Rect { x, y, width, height } = actual.get_rect(MAX_TEXT_REGIONS - 1);
            assert!([x - 0.2, y, width - 0.4, height - 1.0].iter().all(|error| error.abs() < 0.004));
            assert!(bytes.len() < 4000 && decode_regions(&bytes[1..], &mut decoded).is_none());
        }
    }

    #[test]
    fn most_confident_regions_are_kept_and_few_are_repeated() {
        for count in [1, 5, 40] {
            let findings = generate_findings(count, 8);
            let values = concatenate_regions(&findings);
            let Finding::Region { vector, .. } = &findings[count - 1] else { unreachable!() };
            assert_eq!((values.len(), &values[..8]), (count_values(8), &vector[..]));
        }
    }
}
