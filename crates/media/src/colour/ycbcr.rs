//! Conversion from YCbCr to RGB.

/// The parameters of a YCbCr encoding.
#[derive(Clone, Copy)]
pub(crate) struct YCbCr {
    /// A matrix code point of ITU-T H.273.
    pub matrix: u16,
    pub full_range: bool,
}

const FRACTION_BITS: u32 = 16;

impl YCbCr {
    pub const JPEG: Self = Self { matrix: 6, full_range: true };

    /// Converts the first three of each pixel's `N` samples.
    pub fn to_rgb<const N: usize>(self, samples: &mut [u8]) {
        let coefficients =
            self.get_coefficients().map(|row| row.map(|weight| (weight * (1 << FRACTION_BITS) as f32).round() as i32));
        let luma_offset = if self.full_range { 0 } else { 16 };
        let chroma_offset = if self.matrix == 0 { luma_offset } else { 128 };
        apply_matrix::<N>(samples, coefficients, luma_offset, chroma_offset);
    }

    /// Expands the luma of a monochrome image to full range.
    pub fn to_grey(self, luma: u8) -> u8 {
        if self.full_range { luma } else { ((f32::from(luma) - 16.0) * 255.0 / 219.0 + 0.5) as u8 }
    }

    /// The weights of Y, Cb and Cr in red, green and blue.
    fn get_coefficients(self) -> [[f32; 3]; 3] {
        let (y, c) = if self.full_range { (1.0, 1.0) } else { (255.0 / 219.0, 255.0 / 224.0) };
        let (red, blue) = match self.matrix {
            0 => return [[0.0, 0.0, y], [y, 0.0, 0.0], [0.0, y, 0.0]], // GBR
            8 => return [[y, -y, y], [y, y, 0.0], [y, -y, -y]],        // YCgCo
            1 => (0.2126, 0.0722),                                     // BT.709
            9 | 10 => (0.2627, 0.0593),                                // BT.2020
            _ => (0.299, 0.114),                                       // BT.601
        };
        let (cr, cb, green) = (2.0 * (1.0 - red) * c, 2.0 * (1.0 - blue) * c, 1.0 - red - blue);
        [[y, 0.0, cr], [y, -cb * blue / green, -cr * red / green], [y, cb, 0.0]]
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn apply_matrix<const N: usize>(samples: &mut [u8], coefficients: [[i32; 3]; 3], luma_offset: i32, chroma_offset: i32) {
    for pixel in samples.as_chunks_mut::<N>().0 {
        let (y, cb, cr) = (
            i32::from(pixel[0]) - luma_offset,
            i32::from(pixel[1]) - chroma_offset,
            i32::from(pixel[2]) - chroma_offset,
        );
        for (sample, row) in pixel.iter_mut().zip(&coefficients) {
            let sum = row[0] * y + row[1] * cb + row[2] * cr + (1 << (FRACTION_BITS - 1));
            *sample = (sum >> FRACTION_BITS).clamp(0, 255) as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_bar_red_converts_to_red_for_every_matrix() {
        for (matrix, full_range, mut pixel) in [
            (6, true, [76, 85, 255]),
            (6, false, [81, 90, 240]),
            (1, false, [63, 102, 240]),
            (9, false, [74, 97, 240]),
            (8, true, [64, 64, 255]),
            (0, false, [16, 16, 235]),
        ] {
            YCbCr { matrix, full_range }.to_rgb::<3>(&mut pixel);
            assert!(pixel[0] >= 254 && pixel[1] <= 1 && pixel[2] <= 1, "matrix {matrix} gave {pixel:?}");
        }
    }
}
