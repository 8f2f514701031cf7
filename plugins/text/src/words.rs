//! Finds the English words and phrases in keywords, captions and file names.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::wordnet::Word;

const MOST_BYTES: usize = 8192;
const MOST_WORDS: usize = 64;
/// In tokens: "new year's eve" has four.
const LONGEST_PHRASE: usize = 4;

/// The distinct words of `text`. The longest phrase wins, so there is no dog in "hot dog".
pub fn known_words(text: &str) -> Vec<Word> {
    let unaccented: String =
        text[..text.floor_char_boundary(MOST_BYTES)].nfkd().filter(|&c| !is_combining_mark(c)).collect();
    let mut words = Vec::new();
    // A phrase does not run on past a line or a list's separator.
    for clause in unaccented.split(['\n', ',', ';', '|', '/']) {
        let tokens = tokens(clause);
        let mut rest = &tokens[..];
        while !rest.is_empty() && words.len() < MOST_WORDS {
            let phrase = |length: usize| Some((Word::find(&rest[..length].join("_"))?, length));
            let found = (1..=rest.len().min(LONGEST_PHRASE)).rev().find_map(phrase);
            words.extend(
                found.map(|(word, _)| word).filter(|word| word.senses().next().is_some() && !words.contains(word)),
            );
            rest = &rest[found.map_or(1, |(_, length)| length)..];
        }
    }
    words
}

/// Lower-case runs of letters, without those that are only part of a serial number.
fn tokens(clause: &str) -> Vec<String> {
    let chunks: Vec<_> = clause.split(|c: char| !c.is_alphanumeric()).filter(|chunk| !chunk.is_empty()).collect();
    // The groups of a UUID stand or fall together, since a short one can spell "face".
    let groups = chunks.chunk_by(|a, b| is_hex(a) && is_hex(b));
    let named = groups.filter(|group| !group.iter().any(|chunk| is_serial(chunk))).flatten();
    named.flat_map(|chunk| chunk.split(char::is_numeric)).flat_map(split_camel_case).map(str::to_lowercase).collect()
}

fn is_hex(chunk: &str) -> bool {
    chunk.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A hash, a random name, or a camera's folder such as 100APPLE.
fn is_serial(chunk: &str) -> bool {
    let runs = || chunk.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let is_camera_folder = chunk.len() == 8
        && runs().next().is_some_and(|run| run.len() == 3 && run[0].is_ascii_digit())
        && !chunk.contains(char::is_lowercase);
    is_camera_folder || runs().count() >= if is_hex(chunk) { 3 } else { 6 }
}

/// Cuts "NYCSkylineAtNight" into "NYC", "Skyline", "At" and "Night".
fn split_camel_case(mut letters: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let starts_word = |&(at, letter): &(usize, char)| {
            let (before, after) = (&letters[..at], &letters[at + letter.len_utf8()..]);
            letter.is_uppercase() && (before.ends_with(char::is_lowercase) || after.starts_with(char::is_lowercase))
        };
        let end = letters.char_indices().skip(1).find(starts_word).map_or(letters.len(), |(at, _)| at);
        let word;
        (word, letters) = letters.split_at(end);
        (!word.is_empty()).then_some(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_words_however_they_are_written() {
        for (text, expected) in [
            ("Beach_SUNSET-2019.jpg", "beach sunset"),
            ("BBQPartyAtNight03", "party night"),
            ("2019beach01", "beach"),
            ("2019-07-04-cafe", "cafe"),
            ("Caf\u{e9}\ncafe\u{301}", "cafe"),
            ("the dog's bowl and the dog", "dog bowl"),
            ("two hot dogs", "hot_dog"),
            ("hot\ndog", "hot dog"),
            ("hot, dog", "hot dog"),
            ("T-shirt on New Year's Eve", "t_shirt new_year_s_eve"),
            ("StatueOfLiberty", "statue_of_liberty"),
            ("geese puppies giraffes beaches firemen", "goose puppy giraffe beach fireman"),
            ("TV ox", "tv ox"),
        ] {
            let expected: Vec<_> = expected.split(' ').map(|key| Word::find(key).expect(key)).collect();
            assert_eq!(known_words(text), expected, "{text}");
        }
    }

    #[test]
    fn noise_has_no_words() {
        for text in [
            "",
            "DCIM\n100APPLE\nIMG_1234.HEIC",
            "DSC01234.RAF\nDSCN0042\n_MG_0001\nP1010001\nPXL_20210304_101112131.PANO",
            "IMG-20200101-WA0007 (edited) - Copy.tiff",
            "Pictures\nCamera Roll\nNew folder\nMarch 2019",
            "OLYMPUS DIGITAL CAMERA",
            "3fa9bead01c2",
            "3FA9BEAD-01C2-4BAD-FACE-0123456789AB",
            "AF1QipN3car9x7Zt",
            "it was as if they'd been there, isn't it",
            "東京の夜景",
        ] {
            assert_eq!(known_words(text), [], "{text}");
        }
    }

    #[test]
    fn long_text_is_cut() {
        assert_eq!(known_words(&format!("cat  {} dog", "é".repeat(MOST_BYTES))), known_words("cat"));
        assert_eq!(known_words(crate::DICTIONARIES[0].1).len(), MOST_WORDS);
    }
}
