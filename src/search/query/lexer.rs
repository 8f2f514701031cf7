//! Splits a query into operators, fields, phrases and runs of plain words. Any text is accepted.

use super::fields::is_field_name;

const QUOTES: [char; 6] = ['"', '“', '”', '„', '«', '»'];

#[derive(Debug, PartialEq)]
pub enum Item {
    Words(String),
    Phrase(String),
    /// The name in lower case, which may be unknown, and the value.
    Field(String, String),
    Or,
    /// It applies to the next term.
    Not,
}

pub fn split_items(query: &str) -> Vec<Item> {
    let (mut items, mut rest, mut can_extend_words) = (Vec::new(), query.trim_start(), false);
    while !rest.is_empty() {
        let is_operand = |character: char| character.is_alphanumeric() || QUOTES.contains(&character);
        let negated = rest.strip_prefix(['-', '−']).filter(|operand| operand.starts_with(is_operand));
        items.extend(negated.map(|_| Item::Not));
        let (item, remainder) = split_first_item(negated.unwrap_or(rest));
        let is_plain = matches!(item, Item::Words(_)) && negated.is_none();
        match (items.last_mut(), item) {
            (Some(Item::Words(words)), Item::Words(word)) if can_extend_words && is_plain => {
                *words += &format!(" {word}")
            }
            (_, item) => items.push(item),
        }
        (rest, can_extend_words) = (remainder.trim_start(), is_plain);
    }
    items
}

fn split_first_item(text: &str) -> (Item, &str) {
    let (value, rest) = split_value(text);
    if text.starts_with(QUOTES) {
        return (Item::Phrase(value), rest);
    }
    if let Some((name, _)) = value.split_once(':') {
        let after_colon = &text[name.len() + 1..];
        // `Note: sunset`, `16:9` and `https://` are not attempts at a field.
        let is_attempt = name.len() > 1
            && name.bytes().all(|byte| byte.is_ascii_alphabetic())
            && after_colon.starts_with(|character: char| character.is_alphanumeric() || QUOTES.contains(&character));
        if is_attempt || is_field_name(&name.to_ascii_lowercase()) {
            let (value, rest) = split_value(after_colon.trim_start());
            return (Item::Field(name.to_ascii_lowercase(), value), rest);
        }
    }
    match value.as_str() {
        "OR" | "or" | "|" => (Item::Or, rest),
        "NOT" | "without" | "except" => (Item::Not, rest),
        _ => (Item::Words(value), rest),
    }
}

/// Returns a quoted text, in which `""` stands for a quote, or else the text up to a space; and what follows.
fn split_value(text: &str) -> (String, &str) {
    let Some(mut rest) = text.strip_prefix(QUOTES) else {
        let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
        return (word.into(), rest);
    };
    let closing_quotes = if text.starts_with('"') { &QUOTES[..1] } else { &QUOTES[..] };
    let mut value = String::new();
    loop {
        let (part, after_quote) = rest.split_once(closing_quotes).unwrap_or((rest, ""));
        value += part;
        let Some(after_pair) = after_quote.strip_prefix('"') else { return (value, after_quote) };
        value.push('"');
        rest = after_pair;
    }
}

#[cfg(test)]
mod tests {
    use super::Item::*;
    use super::*;

    #[test]
    fn items_follow_the_documented_syntax() {
        assert_eq!(
            split_items(r#"red  car OR “blue bus” -night rain -Folder:"a ""b"" c" date: 2019 16:9 Note: x - y "open"#),
            [
                Words("red car".into()),
                Or,
                Phrase("blue bus".into()),
                Not,
                Words("night".into()),
                Words("rain".into()),
                Not,
                Field("folder".into(), "a \"b\" c".into()),
                Field("date".into(), "2019".into()),
                Words("16:9 Note: x - y".into()),
                Phrase("open".into()),
            ]
        );
    }

    #[test]
    fn no_letter_of_arbitrary_text_is_lost() {
        let mut random = fastrand::Rng::with_seed(1);
        let fragments = ["ж", "\"", "“", "-", ":", " ", "date", "OR", "(", "é", "\n", "|"];
        for _ in 0..20_000 {
            let query: String = (0..random.usize(..10)).map(|_| fragments[random.usize(..fragments.len())]).collect();
            assert_eq!(
                format!("{:?}", split_items(&query)).matches('ж').count(),
                query.matches('ж').count(),
                "{query}"
            );
        }
    }
}
