//! Detects whether a picture is an edit of another, by aligning small grey thumbnails of the two.
//!
//! The score is the correlation of fine detail, so it ignores exposure, contrast and colour. docs/methods.md has the
//! measured error rates.

/// The side of a signature, in pixels.
pub const SIGNATURE_SIDE: usize = 32;
/// The side of the grid on which two aligned signatures are compared.
const GRID_SIDE: usize = SIGNATURE_SIDE / 2;
const MIN_CROP_AREA: f32 = 0.2;
const SCALE_STEP: f32 = 0.92;
/// The distance between the crop offsets that are tried, as a fraction of the crop's side.
const OFFSET_STEP: f32 = 0.05;
/// The Laplacian, in grey levels, at which the response is half its maximum. Saturation stops one edge from dominating
/// the score.
const DETAIL_SATURATION: f32 = 4.0;
/// If the full frame reaches this score, the crop search is skipped.
const EARLY_EXIT_SCORE: f32 = 0.95;

type Detail = [f32; (GRID_SIDE - 2) * (GRID_SIDE - 2)];

/// How far an alignment searches.
#[derive(Clone, Copy)]
pub struct CropSearch {
    /// A crop may shrink the largest rectangle of its shape to this fraction of its side.
    min_scale: f32,
    /// From 1 to 4, or to 8 with `allows_mirroring`.
    refined_candidate_count: usize,
    /// A candidate with a lower score is not refined.
    min_coarse_score: f32,
    allows_mirroring: bool,
}

impl CropSearch {
    pub const ANY_EDIT: Self =
        Self { min_scale: 0.5, refined_candidate_count: 8, min_coarse_score: -1.0, allows_mirroring: true };
    /// About a tenth of the cost.
    pub const LIGHT_CROP: Self =
        Self { min_scale: 0.75, refined_candidate_count: 1, min_coarse_score: 0.45, allows_mirroring: false };
}

/// A picture stretched to `SIGNATURE_SIDE` × `SIGNATURE_SIDE` grey pixels.
#[derive(Clone, Copy)]
pub struct Signature<'a> {
    pub luma: &'a [u8],
    /// The picture's width divided by its height.
    pub aspect_ratio: f32,
}

/// The best alignment of an edit with its original: a pair of corresponding rectangles.
pub struct Alignment {
    /// A correlation, from -1 to 1.
    pub score: f32,
    original: Affine,
    edit: Affine,
}

/// A rectangle's origin, x axis and y axis, as fractions of a picture.
#[derive(Clone, Copy)]
struct Affine([[f32; 2]; 3]);

/// A rectangle in a picture of `aspect_ratio`. Lengths are fractions of the picture's, and `angle` is in radians.
#[derive(Clone, Copy)]
struct Crop {
    centre: [f32; 2],
    size: [f32; 2],
    angle: f32,
    aspect_ratio: f32,
}

pub fn align_signatures(original: Signature, edit: Signature, search: CropSearch) -> Alignment {
    let cropped = find_crop(original, edit, search);
    if cropped.score >= EARLY_EXIT_SCORE {
        return cropped;
    }
    // An editor may also undo a crop, or add a border.
    let Alignment { score, original: in_edit, edit: in_original } = find_crop(edit, original, search);
    if score > cropped.score { Alignment { score, original: in_original, edit: in_edit } } else { cropped }
}

/// A difference hash, robust to re-encoding, resizing and retouching: whether each cell of a 9 × 8 grid is brighter
/// than the next.
pub fn compute_perceptual_hash(luma: &[u8]) -> u64 {
    let get_cell = |column: usize, row: usize| {
        let corners = [[0.25, 0.25], [0.75, 0.25], [0.25, 0.75], [0.75, 0.75]];
        corners.iter().map(|[x, y]| interpolate(luma, [(column as f32 + x) / 9.0, (row as f32 + y) / 8.0])).sum::<f32>()
    };
    (0..64).fold(0, |hash, bit| hash << 1 | u64::from(get_cell(bit % 8, bit / 8) > get_cell(bit % 8 + 1, bit / 8)))
}

impl Alignment {
    /// Where a point of the edit lies in the original. Both are fractions of the picture, from its top left.
    pub fn map_to_original(&self, point: [f32; 2]) -> [f32; 2] {
        self.original.apply(self.edit.apply_inverse(point))
    }

    /// The inverse of [`Self::map_to_original`].
    pub fn map_to_edit(&self, point: [f32; 2]) -> [f32; 2] {
        self.edit.apply(self.original.apply_inverse(point))
    }
}

/// Finds the part of `original` that all of `edit` shows, in any of its 8 orientations.
fn find_crop(original: Signature, edit: Signature, search: CropSearch) -> Alignment {
    let frames: [Affine; 8] = std::array::from_fn(Affine::orient_frame);
    let edit_details = frames.map(|frame| sample_detail::<2>(edit.luma, frame));
    let compute_score = |crop: Crop, orientation: usize| {
        correlate(&sample_detail::<2>(original.luma, crop.to_affine()), &edit_details[orientation])
    };
    let full_frame = Crop { centre: [0.5; 2], size: [1.0; 2], angle: 0.0, aspect_ratio: original.aspect_ratio };
    let is_allowed = |orientation: &usize| search.allows_mirroring || orientation.count_ones().is_multiple_of(2);
    let mut candidates: Vec<_> = (0..8)
        .filter(is_allowed)
        .map(|orientation| (compute_score(full_frame, orientation), full_frame, orientation))
        .collect();
    if candidates.iter().all(|candidate| candidate.0 < EARLY_EXIT_SCORE) {
        for (orientations, aspect_ratio) in [(0..4, edit.aspect_ratio), (4..8, edit.aspect_ratio.recip())] {
            for crop in list_crops(full_frame, aspect_ratio, search.min_scale) {
                let detail = sample_detail::<1>(original.luma, crop.to_affine());
                let score_orientation =
                    |orientation: usize| (correlate(&detail, &edit_details[orientation]), crop, orientation);
                candidates.extend(orientations.clone().filter(is_allowed).map(score_orientation));
            }
        }
    }
    candidates.select_nth_unstable_by(search.refined_candidate_count - 1, |a, b| b.0.total_cmp(&a.0));
    let refine = |&(_, mut crop, orientation): &(f32, Crop, usize)| {
        let mut score = compute_score(crop, orientation);
        let is_promising = score >= search.min_coarse_score;
        for step in [0.02, 0.02, 0.02, 0.01, 0.01, 0.005].into_iter().filter(|_| is_promising) {
            for (parameter, direction) in (0..4).flat_map(|parameter| [(parameter, 1.0), (parameter, -1.0)]) {
                let adjusted = crop.adjust(parameter, direction * step);
                let adjusted_score = compute_score(adjusted, orientation);
                if adjusted_score > score {
                    (score, crop) = (adjusted_score, adjusted);
                }
            }
        }
        Alignment { score, original: crop.to_affine(), edit: frames[orientation] }
    };
    let refined = candidates[..search.refined_candidate_count].iter().map(refine);
    refined.max_by(|a, b| a.score.total_cmp(&b.score)).expect("refined_candidate_count is not zero")
}

/// The rectangles of `aspect_ratio` in `full_frame`, at every scale and offset.
fn list_crops(full_frame: Crop, aspect_ratio: f32, min_scale: f32) -> Vec<Crop> {
    let relative_width = aspect_ratio / full_frame.aspect_ratio;
    let largest_size = [relative_width.min(1.0), relative_width.recip().min(1.0)];
    let list_centres = |size: f32| {
        let count = ((1.0 - size) / (size * OFFSET_STEP)).round() as usize + 1;
        (0..count).map(move |index| size / 2.0 + (1.0 - size) * (index as f32 + 0.5) / count as f32)
    };
    let scales = std::iter::successors(Some(1.0), |scale| Some(scale * SCALE_STEP));
    let sizes = scales.take_while(|&scale| scale >= min_scale).map(|scale| largest_size.map(|side| side * scale));
    let mut crops = Vec::new();
    for size in sizes.filter(|size| size[0] * size[1] >= MIN_CROP_AREA) {
        let centres = list_centres(size[0]).flat_map(|x| list_centres(size[1]).map(move |y| [x, y]));
        crops.extend(centres.map(|centre| Crop { centre, size, ..full_frame }));
    }
    crops
}

impl Crop {
    /// `parameter` is 0 or 1 for the centre's coordinates, 2 for the size and 3 for the angle.
    fn adjust(mut self, parameter: usize, step: f32) -> Self {
        match parameter {
            0 | 1 => self.centre[parameter] += step * self.size[parameter],
            2 => self.size = self.size.map(|side| side * (1.0 + 1.5 * step)),
            _ => self.angle += 2.0 * step,
        }
        self
    }

    fn to_affine(self) -> Affine {
        let ((sine, cosine), [width, height]) = (self.angle.sin_cos(), self.size);
        let x_axis = [width * cosine, width * sine * self.aspect_ratio];
        Affine::from_centre(self.centre, x_axis, [-height * sine / self.aspect_ratio, height * cosine])
    }
}

impl Affine {
    fn from_centre(centre: [f32; 2], x_axis: [f32; 2], y_axis: [f32; 2]) -> Self {
        Self([[0, 1].map(|axis| centre[axis] - (x_axis[axis] + y_axis[axis]) / 2.0), x_axis, y_axis])
    }

    /// The whole picture. Bits 0 and 1 of `orientation` mirror its axes, and bit 2 swaps them.
    fn orient_frame(orientation: usize) -> Self {
        let get_sign = |bit: usize| if orientation >> bit & 1 == 0 { 1.0 } else { -1.0 };
        let axes = [[get_sign(0), 0.0], [0.0, get_sign(1)]];
        Self::from_centre([0.5; 2], axes[orientation >> 2], axes[1 - (orientation >> 2)])
    }

    fn apply(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let [origin, x_axis, y_axis] = self.0;
        [origin[0] + x * x_axis[0] + y * y_axis[0], origin[1] + x * x_axis[1] + y * y_axis[1]]
    }

    fn apply_inverse(self, [x, y]: [f32; 2]) -> [f32; 2] {
        let [origin, x_axis, y_axis] = self.0;
        let (x, y, determinant) = (x - origin[0], y - origin[1], x_axis[0] * y_axis[1] - x_axis[1] * y_axis[0]);
        [(x * y_axis[1] - y * y_axis[0]) / determinant, (y * x_axis[0] - x * x_axis[1]) / determinant]
    }
}

/// The saturated Laplacian of a rectangle, scaled to length 1. Each grid cell is the mean of `SAMPLES`² samples.
fn sample_detail<const SAMPLES: usize>(luma: &[u8], rectangle: Affine) -> Detail {
    let mut grid = [[0.0; GRID_SIDE]; GRID_SIDE];
    let to_fraction = |index: usize| (index as f32 + 0.5) / (SAMPLES * GRID_SIDE) as f32;
    for row in 0..SAMPLES * GRID_SIDE {
        for column in 0..SAMPLES * GRID_SIDE {
            let value = interpolate(luma, rectangle.apply([to_fraction(column), to_fraction(row)]));
            grid[row / SAMPLES][column / SAMPLES] += value / (SAMPLES * SAMPLES) as f32;
        }
    }
    let detail: Detail = std::array::from_fn(|index| {
        let (row, column) = (1 + index / (GRID_SIDE - 2), 1 + index % (GRID_SIDE - 2));
        let neighbours = grid[row - 1][column] + grid[row + 1][column] + grid[row][column - 1] + grid[row][column + 1];
        let laplacian = grid[row][column] - neighbours / 4.0;
        laplacian / (laplacian.abs() + DETAIL_SATURATION)
    });
    let length = correlate(&detail, &detail).sqrt().max(1e-3);
    detail.map(|value| value / length)
}

fn correlate(a: &Detail, b: &Detail) -> f32 {
    crate::matrix::dot(a, b)
}

/// Bilinear interpolation at a point given in fractions of the picture. Outside it, the border repeats.
fn interpolate(luma: &[u8], point: [f32; 2]) -> f32 {
    let side = SIGNATURE_SIDE as f32;
    let [x, y] = point.map(|fraction| (fraction * side - 0.5).clamp(0.0, side - 1.001));
    let (column, row) = (usize::from(x as u8), usize::from(y as u8));
    let interpolate_row = |row: usize| {
        let [left, right] = [column, column + 1].map(|column| f32::from(luma[row * SIGNATURE_SIDE + column]));
        left + (right - left) * (x - column as f32)
    };
    interpolate_row(row) + (interpolate_row(row + 1) - interpolate_row(row)) * (y - row as f32)
}
