//! Colour spaces, from 8-bit sRGB.

/// BT.601 luma.
#[inline]
pub fn grey(rgb: [u8; 3]) -> u8 {
    let [red, green, blue] = rgb.map(u32::from);
    ((red * 9798 + green * 19235 + blue * 3735 + (1 << 14)) >> 15) as u8
}

/// Hue in 256ths of a turn from red, saturation and value.
#[inline]
pub fn hsv(rgb: [u8; 3]) -> [u8; 3] {
    const SATURATION_SCALE: [i32; 256] = reciprocals(255.0);
    const HUE_SCALE: [i32; 256] = reciprocals(256.0 / 6.0);
    let [red, green, blue] = rgb.map(i32::from);
    let value = red.max(green).max(blue);
    let chroma = value - red.min(green).min(blue);
    let unless_red = if value == green { blue - red + 2 * chroma } else { red - green + 4 * chroma };
    let sixths = if value == red { green - blue } else { unless_red };
    let round = |fixed: i32| ((fixed + (1 << 11)) >> 12) as u8;
    [round(sixths * HUE_SCALE[chroma as usize]), round(chroma * SATURATION_SCALE[value as usize]), value as u8]
}

/// `numerator / i` with 12 bits of fraction, and 0 for `i` = 0.
const fn reciprocals(numerator: f64) -> [i32; 256] {
    let mut table = [0; 256];
    let mut i = 1;
    while i < 256 {
        table[i] = (numerator * 4096.0 / i as f64 + 0.5) as i32;
        i += 1;
    }
    table
}

/// Red against green, yellow against blue, and intensity: a rotation of RGB (van de Sande et al.).
#[inline]
pub fn opponent(rgb: [u8; 3]) -> [f32; 3] {
    let [red, green, blue] = rgb.map(f32::from);
    let scale = |squared_length: f32| squared_length.sqrt().recip();
    [(red - green) * scale(2.0), (red + green - 2.0 * blue) * scale(6.0), (red + green + blue) * scale(3.0)]
}

/// From 0 to 1.
#[inline]
pub fn unit(byte: u8) -> f32 {
    f32::from(byte) * (1.0 / 255.0)
}
