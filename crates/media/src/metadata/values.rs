//! Parses the values that all formats have, and rejects the placeholders that cameras write for unknown ones.

use unicode_normalization::UnicodeNormalization;

/// Whether writers pad a text or a packet with `character`.
pub fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\0' | '\u{feff}')
}

/// Returns `text` trimmed and in NFC, unless it is empty.
pub fn normalize_text(text: &str) -> Option<String> {
    let trimmed = text.trim_matches(is_padding);
    (!trimmed.is_empty()).then(|| trimmed.nfc().collect())
}

/// Parses a decimal or a fraction.
pub fn parse_number(text: &str) -> Option<f64> {
    let (numerator, denominator) = text.split_once('/').unwrap_or((text, "1"));
    let value = numerator.trim().parse::<f64>().ok()? / denominator.trim().parse::<f64>().ok()?;
    value.is_finite().then_some(value)
}

pub fn validate_positive(value: f64) -> Option<f64> {
    (value.is_finite() && value > 0.0).then_some(value)
}

/// A camera without lens data writes `----` or `0.0 mm f/0.0`.
pub fn validate_lens(name: String) -> Option<String> {
    name.contains(|character: char| character.is_alphanumeric() && !"0fm".contains(character)).then_some(name)
}

pub fn validate_rating(value: f64) -> Option<i8> {
    (-1.0..=5.0).contains(&value).then(|| value.round() as i8)
}

/// Converts degrees, minutes and seconds, and a hemisphere such as `S`, to signed degrees.
pub fn compute_degrees(parts: &[f64], hemisphere: &str) -> Option<f64> {
    let is_negative = parts.first()?.is_sign_negative() || hemisphere.starts_with(['S', 'W', 's', 'w']);
    let magnitude: f64 = parts.iter().zip([1.0, 60.0, 3600.0]).map(|(part, divisor)| part.abs() / divisor).sum();
    Some(if is_negative { -magnitude } else { magnitude })
}

/// A receiver without a fix reports 0, 0.
pub fn validate_position(latitude: Option<f64>, longitude: Option<f64>) -> Option<(f64, f64)> {
    let position = (latitude?, longitude?);
    (position.0.abs() <= 90.0 && position.1.abs() <= 180.0 && position != (0.0, 0.0)).then_some(position)
}

/// Returns the brand once, then the model: `NIKON CORPORATION` and `NIKON Z 30` give `NIKON Z 30`.
pub fn format_camera(make: Option<String>, model: Option<String>) -> Option<String> {
    const SUFFIXES: [&str; 9] = ["camera", "co", "company", "corp", "corporation", "imaging", "inc", "ltd", "optical"];
    let make = make.unwrap_or_default();
    let is_suffix = |word: &str| split_words(word).first().is_some_and(|word| SUFFIXES.contains(&word.as_str()));
    let mut name: Vec<_> = make.split_whitespace().take_while(|word| !is_suffix(word)).collect();
    if let Some(model) = &model {
        if split_words(model).first().is_some_and(|first| split_words(&make).contains(first)) {
            name.clear();
        }
        name.push(model);
    }
    normalize_text(&name.join(" "))
}

/// Returns the alphanumeric runs of `text` in lower case.
pub fn split_words(text: &str) -> Vec<String> {
    let words = text.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn camera_name_has_the_brand_once() {
        let format_name = |make: &str, model: &str| format_camera(normalize_text(make), normalize_text(model));
        assert_eq!(format_name("NIKON CORPORATION", "NIKON Z 30").unwrap(), "NIKON Z 30");
        assert_eq!(format_name("EASTMAN KODAK COMPANY", "KODAK CX7530").unwrap(), "KODAK CX7530");
        assert_eq!(format_name("Apple", "iPhone 4").unwrap(), "Apple iPhone 4");
        assert_eq!(format_name("", ""), None);
    }
}
