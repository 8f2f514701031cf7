//! Gemma's byte-pair tokenizer, over sorted tables that need no loading.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use photogloss_sdk::Result;
use serde::Deserialize;

use crate::network::weights::TEXT_LENGTH;

const PADDING: u32 = 0;
const END: u32 = 1;
/// Far more than fill `TEXT_LENGTH` tokens; the rest of a text is not looked at.
const MOST_CHARACTERS: usize = 4096;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    characters: u32,
    literals: u32,
    /// The tokens that spell out a character which has none of its own.
    bytes: [u32; 256],
}

#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
struct Character {
    code: u32,
    id: u32,
}

/// A string that is always one token, such as a run of line breaks.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Literal {
    id: u32,
    length: u32,
    text: [u8; 96],
}

#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
struct Merge {
    pair: [u32; 2],
    rank: u32,
    id: u32,
}

pub struct Tokenizer<'a> {
    bytes: &'a [u32; 256],
    characters: &'a [Character],
    literals: &'a [Literal],
    merges: &'a [Merge],
}

impl<'a> Tokenizer<'a> {
    /// Takes what [`compile`] made, aligned to four bytes.
    pub fn new(tables: &'a [u8]) -> Self {
        let (header, rest) = tables.split_at(size_of::<Header>());
        let header: &Header = bytemuck::from_bytes(header);
        let (characters, rest) = rest.split_at(header.characters as usize * size_of::<Character>());
        let (literals, merges) = rest.split_at(header.literals as usize * size_of::<Literal>());
        Self {
            bytes: &header.bytes,
            characters: cast_slice(characters),
            literals: cast_slice(literals),
            merges: cast_slice(merges),
        }
    }

    /// Lower-cases `text`, as in the model's training, and cuts or pads its tokens to length.
    pub fn encode(&self, text: &str) -> [u32; TEXT_LENGTH] {
        let text = text.chars().take(MOST_CHARACTERS).collect::<String>().to_lowercase();
        let (mut ids, mut start) = (Vec::new(), 0);
        for (position, _) in text.char_indices() {
            if position >= start
                && let Some(literal) = self.longest_literal(&text[position..])
            {
                ids.extend(self.merged(&text[start..position]));
                ids.push(literal.id);
                start = position + literal.length as usize;
            }
        }
        ids.extend(self.merged(&text[start..]));
        ids.truncate(TEXT_LENGTH - 1);
        ids.push(END);
        std::array::from_fn(|index| ids.get(index).copied().unwrap_or(PADDING))
    }

    fn longest_literal(&self, text: &str) -> Option<&Literal> {
        let begins = |literal: &&Literal| text.as_bytes().starts_with(&literal.text[..literal.length as usize]);
        self.literals.iter().filter(begins).max_by_key(|literal| literal.length)
    }

    fn merged(&self, text: &str) -> Vec<u32> {
        let mut ids = Vec::new();
        for character in text.replace(' ', "▁").chars() {
            match self.characters.binary_search_by_key(&character.into(), |known| known.code) {
                Ok(index) => ids.push(self.characters[index].id),
                Err(_) => ids.extend(character.to_string().bytes().map(|byte| self.bytes[usize::from(byte)])),
            }
        }
        let merge_at = |ids: &[u32], at: usize| {
            let pair = [ids[at], *ids.get(at + 1)?];
            self.merges.binary_search_by_key(&pair, |merge| merge.pair).ok().map(|index| self.merges[index])
        };
        let mut merges: Vec<_> = (0..ids.len()).map(|at| merge_at(&ids, at)).collect();
        while let Some((_, at, id)) =
            merges.iter().enumerate().filter_map(|(at, merge)| merge.map(|merge| (merge.rank, at, merge.id))).min()
        {
            ids[at] = id;
            ids.remove(at + 1);
            merges.remove(at + 1);
            (at.saturating_sub(1)..=at).for_each(|at| merges[at] = merge_at(&ids, at));
        }
        ids
    }
}

#[derive(Deserialize)]
struct Definition {
    added_tokens: Vec<AddedToken>,
    model: BytePairs,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct BytePairs {
    vocab: HashMap<Box<str>, u32>,
    merges: Vec<[Box<str>; 2]>,
}

/// Makes the tables from `tokenizer.json`. Control tokens such as `<eos>` are left out, so no text yields them.
pub fn compile(json: impl std::io::Read) -> Result<Vec<u8>> {
    let Definition { added_tokens, model } = serde_json::from_reader(json)?;
    let id = |token: &str| model.vocab.get(token).copied().ok_or_else(|| format!("{token:?} is not a token"));

    let mut characters = Vec::new();
    for (token, &id) in &model.vocab {
        characters.extend(token.parse::<char>().map(|character| Character { code: character.into(), id }));
    }
    characters.sort_unstable();

    let mut literals = Vec::new();
    for AddedToken { id, content, .. } in added_tokens.into_iter().filter(|token| !token.special) {
        let mut text = [0; _];
        std::io::Write::write_all(&mut text.as_mut_slice(), content.as_bytes())?;
        literals.push(Literal { id, length: content.len() as u32, text });
    }

    let mut merges = Vec::new();
    for (rank, [left, right]) in (0..).zip(&model.merges) {
        merges.push(Merge { pair: [id(left)?, id(right)?], rank, id: id(&format!("{left}{right}"))? });
    }
    merges.sort_unstable();

    // The tab has no byte token, and needs none.
    let bytes = std::array::from_fn(|byte| id(&format!("<0x{byte:02X}>")).unwrap_or(PADDING));
    let header = Header { characters: characters.len() as u32, literals: literals.len() as u32, bytes };
    Ok([bytes_of(&header), cast_slice(&characters), cast_slice(&literals), cast_slice(&merges)].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKENS: [&str; 14] =
        ["<pad>", "<eos>", "a", "b", "c", "▁", "ab", "bc", "▁a", "aa", "\n", "\n\n", "<0xC3>", "<0xA9>"];

    /// The tokens of `text` up to its end mark.
    fn tokens(text: &str) -> Vec<&'static str> {
        let mut vocabulary: HashMap<_, _> = TOKENS.into_iter().zip(0..).collect();
        vocabulary.extend("< e o s >".split(' ').map(|character| (character, 4)));
        let added = |id: usize, special| serde_json::json!({"id": id, "content": TOKENS[id], "special": special});
        let json = serde_json::json!({
            "added_tokens": [added(1, true), added(10, false), added(11, false)],
            "model": {"vocab": vocabulary, "merges": [["b", "c"], ["a", "b"], ["▁", "a"], ["a", "a"]]},
        });
        let tables: Vec<u32> = bytemuck::pod_collect_to_vec(&compile(json.to_string().as_bytes()).unwrap());
        let ids = Tokenizer::new(cast_slice(&tables)).encode(text);
        let end = ids.iter().position(|&id| id == END).unwrap();
        assert!(ids[end + 1..].iter().all(|&id| id == PADDING));
        ids[..end].iter().map(|&id| TOKENS[id as usize]).collect()
    }

    #[test]
    fn merges_apply_by_rank_and_then_from_the_left() {
        assert_eq!(tokens("ABC ab a"), ["a", "bc", "▁", "ab", "▁a"]);
        assert_eq!(tokens("aaa"), ["aa", "a"]);
    }

    #[test]
    fn literals_match_longest_first_and_unknown_characters_become_bytes() {
        assert_eq!(tokens("a\n\n\nÉ"), ["a", "\n\n", "\n", "<0xC3>", "<0xA9>"]);
    }

    #[test]
    fn control_tokens_stay_text() {
        assert_eq!(tokens("<eos>").len(), 5);
    }

    #[test]
    fn text_may_be_empty_or_too_long() {
        assert!(tokens("").is_empty());
        assert_eq!(tokens(&"ab".repeat(1_000_000)), ["ab"; TEXT_LENGTH - 1]);
    }
}
