//! Tells two documents of one layout apart by their text, such as two receipts of one shop.

use std::collections::BTreeSet;

/// Each text must have this many tokens that the other lacks, and this share of the shorter one's. A cropped copy only
/// loses tokens, and a recompressed one misreads few.
const MIN_EXCLUSIVE_COUNT: usize = 2;
const MIN_EXCLUSIVE_SHARE: f32 = 0.25;

/// The distinct words and numbers of a text. They are compared separately, since two invoices may differ only in numbers.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct DocumentTokens([BTreeSet<String>; 2]);

impl DocumentTokens {
    pub fn new(text: &str) -> Self {
        Self([char::is_alphabetic, char::is_numeric].map(|is_member| {
            let tokens = text.split(|character| !is_member(character)).filter(|token| token.len() > 1);
            tokens.map(str::to_lowercase).collect()
        }))
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(tokens, other_tokens)| {
            let shorter_length = tokens.len().min(other_tokens.len());
            let exclusive_count = shorter_length - tokens.intersection(other_tokens).count();
            exclusive_count >= MIN_EXCLUSIVE_COUNT
                && exclusive_count as f32 >= MIN_EXCLUSIVE_SHARE * shorter_length as f32
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crop_and_misreading_do_not_contradict_but_other_numbers_do() {
        let invoice = DocumentTokens::new("Invoice 2291 of 14.07.2019, total 12.50");
        for (text, expected) in [
            ("", false),
            ("Invoice 2291", false),
            ("lnvoice 2297 of 14.07.2019, TOTAL 12.50", false),
            ("Invoice 2305 of 21.07.2019, total 12.50", true),
        ] {
            assert_eq!(invoice.contradicts(&DocumentTokens::new(text)), expected, "{text}");
        }
    }
}
