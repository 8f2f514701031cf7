//! Splits text into tokens that ignore letter case and accents. The index and the queries share it.

use std::ops::Range;

use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub text: String,
    /// In bytes of the source.
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum CharacterClass {
    Letter,
    Digit,
    /// A token by itself, so that a phrase query finds any substring of a script without spaces.
    Single,
    Separator,
}

fn classify_character(character: char) -> CharacterClass {
    match character {
        '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}' => CharacterClass::Single,
        _ if character.is_numeric() => CharacterClass::Digit,
        _ if !character.is_alphabetic() => CharacterClass::Separator,
        // Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul.
        '\u{e00}'..='\u{109f}'
        | '\u{1780}'..='\u{17ff}'
        | '\u{3005}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{20000}'.. => CharacterClass::Single,
        _ => CharacterClass::Letter,
    }
}

/// Whether `token` is one character of a script without spaces.
pub fn is_unspaced(token: &str) -> bool {
    token.starts_with(|character| classify_character(character) == CharacterClass::Single)
}

/// `source` must be in NFKC. A token also ends where letters and digits meet, as in `IMG0042`.
pub fn split_tokens(source: &str) -> Vec<Token> {
    let (mut ranges, mut previous_class) = (Vec::<Range<usize>>::new(), CharacterClass::Separator);
    for (offset, character) in source.char_indices() {
        let (class, end) = (classify_character(character), offset + character.len_utf8());
        let is_continuation =
            is_combining_mark(character) || class == previous_class && class != CharacterClass::Single;
        match ranges.last_mut().filter(|_| is_continuation && previous_class != CharacterClass::Separator) {
            Some(range) => range.end = end,
            None => {
                previous_class = class;
                ranges.extend((class != CharacterClass::Separator).then_some(offset..end));
            }
        }
    }
    let tokens = ranges.into_iter().map(|range| Token { text: fold_token(&source[range.clone()]), range });
    tokens.filter(|token| !token.text.is_empty()).collect()
}

fn fold_token(token: &str) -> String {
    if token.is_ascii() {
        return token.to_ascii_lowercase();
    }
    let mut folded = String::new();
    for character in token.nfd().default_case_fold().nfd() {
        match character {
            // Accents, Hebrew and Arabic vowel points, and variation selectors. Other marks distinguish words.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{fe00}'..='\u{fe0f}' => {}
            // These have no decomposition.
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'þ' => folded.push_str("th"),
            'đ' | 'ð' => folded.push('d'),
            'ħ' => folded.push('h'),
            'ı' => folded.push('i'),
            'ł' => folded.push('l'),
            'ø' => folded.push('o'),
            _ => folded.push(character),
        }
    }
    folded.nfc().collect()
}

pub fn join_tokens(tokens: &[Token]) -> String {
    Vec::from_iter(tokens.iter().map(|token| token.text.as_str())).join(" ")
}

/// Returns the tokens of any `text`, separated by spaces.
pub fn fold_text(text: &str) -> String {
    join_tokens(&split_tokens(&text.nfkc().collect::<String>()))
}

/// Returns `text` as a single token, so that only the whole of it matches. It differs from every word, so that a query for
/// a word in another column does not walk the many occurrences of a home town.
pub fn fold_whole_name(text: &str) -> String {
    format!(" {}", fold_text(text)).replace(' ', "·")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_accents_and_width() {
        for (text, expected) in [
            ("München, STRAẞE 5", "munchen strasse 5"),
            ("Mu\u{308}nchen", "munchen"),
            ("Tromsø/Łódź/İSTANBUL", "tromso lodz istanbul"),
            ("IMG_0042.JPG ＡＢ１２", "img 0042 jpg ab 12"),
            ("京都のｶﾞｲﾄﾞ", "京 都 の ガ イ ド"),
            ("ΆΓΙΟΣ Ёлка", "αγιοσ елка"),
            ("नमस्ते ที่นี่", "नमस्ते ที่ นี่"),
            ("\"*(:^)\0 ❤️", "❤"),
        ] {
            assert_eq!(fold_text(text), expected);
        }
    }

    #[test]
    fn tokens_of_arbitrary_text_have_no_ascii_punctuation_and_ignore_composition() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..6)
                .map(|_| [0x80, 0x1000, 0x10000][random.usize(..3)])
                .collect::<Vec<u32>>()
                .into_iter()
                .filter_map(|limit| char::from_u32(random.u32(..limit)))
                .collect();
            let folded = fold_text(&text);
            assert!(!folded.contains(|character: char| character.is_ascii_punctuation()), "{text:?}");
            assert_eq!(fold_text(&text.nfd().collect::<String>()), folded, "{text:?}");
        }
    }
}
