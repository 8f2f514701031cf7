//! Distinguishes a person's title or caption from the strings that firmware and software write in the same fields.

use super::values::split_words;

const BRANDS: &str = "benq canon casio exif fujifilm hp jpeg kodak konica lg minolta nikon olympus panasonic pentax \
                      ricoh samsung sanyo sony";
/// Words that cameras put beside their brand.
const GENERIC_WORDS: &str = "camera csc digital dsc image picture still";
/// Default strings, in the form that [`split_words`] gives.
const DEFAULT_STRINGS: &str = "|bsh|cof|cuva|dav|default|digital camera|edf|fbt|hdr|hellomoto|jkjk|mde|\
                               my beautiful picture|nor|oznor|ptr|rhdr|screenshot|sdr|smart|user comments";
const DEFAULT_PREFIXES: [&str; 5] =
    ["DCIM", "<Digimax", "CREATOR: gd-jpeg", "Created with GIMP", "Processed with VSCO"];

/// False for a default string such as `OLYMPUS DIGITAL CAMERA` or `DCIM\100GOPRO`.
pub fn is_caption(text: &str, camera: Option<&str>) -> bool {
    let (words, camera_words) = (split_words(text), split_words(camera.unwrap_or_default()));
    let is_in = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let is_brand = |word: &String| is_in(BRANDS, word) || camera_words.contains(word);
    let is_camera_name =
        words.iter().any(is_brand) && words.iter().all(|word| is_brand(word) || is_in(GENERIC_WORDS, word));
    let is_default = text.is_ascii() && DEFAULT_STRINGS.split('|').any(|entry| entry == words.join(" "));
    !(is_camera_name || is_default || DEFAULT_PREFIXES.iter().any(|prefix| text.starts_with(prefix)))
}

/// The stricter test for EXIF fields, in which firmware also stores identifiers and debugging data.
pub fn is_exif_caption(text: &str, camera: Option<&str>) -> bool {
    let is_binary = text.chars().any(|character| character.is_control() && !character.is_whitespace());
    let is_serialized = text.starts_with(['{', '<'])
        || text.matches('=').count() >= 2
        || text.split(';').filter(|part| part.contains([':', '='])).count() >= 2;
    let is_token = text.bytes().all(|byte| byte.is_ascii_graphic());
    let is_identifier = is_token && text.contains(|character: char| character == '_' || character.is_ascii_digit());
    // These brands write a lower-case code for the shooting mode, and add codes with each model.
    let has_mode_codes = split_words(camera.unwrap_or_default()).iter().any(|word| word == "huawei" || word == "honor");
    let is_mode_code = has_mode_codes && text.bytes().all(|byte| byte.is_ascii_lowercase());
    is_caption(text, camera) && !(is_binary || is_serialized || is_identifier || is_mode_code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_strings_are_not_captions() {
        let camera_strings = ["SONY DSC", "<KENOX S630 / Samsung S630>", "DCIM\\100GOPRO", "Exif_JPEG_PICTURE", "..."];
        for text in camera_strings.into_iter().chain(["_cuva", "smart", "bsh", "HELLOMOTO", "My beautiful picture"]) {
            assert!(!is_caption(text, Some("Samsung KENOX S630")), "{text}");
        }
        for text in ["My new Sony", "Camera", "Still", "🐕", "犬", "dog", "Rome: day 2; the forum"] {
            assert!(is_exif_caption(text, Some("SONY DSC-HX5V")), "{text}");
        }
    }

    #[test]
    fn firmware_data_is_not_an_exif_caption() {
        for text in ["oplus_1024", "filter: 0; touch: (-1, -1);", "{\"mode\":1}", "AE=1 AWB=2", "\x01\x02a", "qrf"] {
            assert!(!is_exif_caption(text, Some("HUAWEI ELE-L29")), "{text}");
        }
    }
}
