//! Parses the list of characters that a reader's classes stand for.

use photogloss_sdk::Result;
use yaml_rust2::{Yaml, YamlLoader};

/// Reads `PostProcess.character_dict` from PaddleOCR's `inference.yml`.
pub fn parse_inference_config(text: &str) -> Result<Vec<String>> {
    let documents = YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'))?;
    let entries = documents.first().and_then(|document| document["PostProcess"]["character_dict"].as_vec());
    let parse_entry = |(index, entry): (usize, &Yaml)| match entry {
        Yaml::String(character) => Ok(character.clone()),
        Yaml::Integer(digit) => Ok(digit.to_string()),
        _ => Err(format!("entry {index} of PostProcess.character_dict is not a string").into()),
    };
    entries.ok_or("PostProcess.character_dict is not a list")?.iter().enumerate().map(parse_entry).collect()
}

/// Reads one character from each line.
pub fn parse_dictionary(text: &str) -> Vec<String> {
    text.trim_start_matches('\u{feff}').lines().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn config_keeps_quoted_plain_and_blank_characters() {
        let entries = ["'!'", "''''", "$", "\\", "'0'", "1", "'~'", "y", "\u{3000}", "\"\\U0001F6C5\"", "あ"];
        let list = entries.map(|entry| format!("  - {entry}\n")).concat();
        let text = format!("Hpi:\n  a: &id001\n  - - 1\n  b: *id001\nPostProcess:\n  character_dict:\n{list}");
        let expected = ["!", "'", "$", "\\", "0", "1", "~", "y", "\u{3000}", "🛅", "あ"];
        assert_eq!(parse_inference_config(&text).unwrap(), expected);
        assert!(parse_inference_config("PostProcess:\n  name: DBPostProcess\n").is_err());
    }

    #[test]
    fn dictionary_saved_on_windows_keeps_its_space() {
        assert_eq!(parse_dictionary("\u{feff}а\r\n \r\nб\r\n"), ["а", " ", "б"]);
    }
}
