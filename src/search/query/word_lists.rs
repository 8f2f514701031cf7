//! What the interpreter knows of words without a model. All take folded tokens.

/// Articles, prepositions and words for "photos", in the languages of the month names, Japanese and Chinese.
const STOP_WORDS: &str = "a an the of in on at with and is are to into by for from his her their its my our some all while \
    as up down near during s taken photos pictures pics images \
    der die das ein eine einem einer im am auf aus bei mit und von fotos bilder \
    le la les un une du de des au aux dans sur avec et en el los las una con y del il lo di nel sulla e o os um uma no na em com \
    het een op met の で と に は が を 的 在 和";
const LOCATIVE_PREPOSITIONS: &str = "in at near from to of around im bei aus nach en em";
const COMMON_WORDS: &str = include_str!("common_words.txt");

pub fn is_stop_word(token: &str) -> bool {
    STOP_WORDS.split(' ').any(|word| word == token)
}

pub fn is_locative_preposition(token: &str) -> bool {
    LOCATIVE_PREPOSITIONS.split(' ').any(|word| word == token)
}

/// Whether `token` is an English word that is not only a name, as "nice" is and "lisbon" is not.
pub fn is_common_word(token: &str) -> bool {
    token.is_ascii() && list_number_forms(token).iter().any(|form| COMMON_WORDS.contains(&format!("\n{form}\n")))
}

/// Returns `tokens`, and then what may be the English singular or plural of the last.
pub fn list_number_forms(tokens: &str) -> Vec<String> {
    const SUFFIXES: [(&str, &str); 7] =
        [("", "s"), ("y", "ies"), ("o", "oes"), ("ch", "ches"), ("sh", "shes"), ("s", "ses"), ("x", "xes")];
    let replace_suffix = |old: &str, new: &str| {
        let form = format!("{}{new}", tokens.strip_suffix(old)?);
        let has_stem = |text: &str| text.rsplit(' ').next().is_some_and(|word| word.len() > 2);
        (has_stem(tokens) && has_stem(&form)).then_some(form)
    };
    let is_english = tokens.ends_with(|character: char| character.is_ascii_alphabetic());
    let forms = SUFFIXES
        .iter()
        .filter(|_| is_english)
        .flat_map(|(singular, plural)| [replace_suffix(plural, singular), replace_suffix(singular, plural)]);
    [tokens.into()].into_iter().chain(forms.flatten()).collect()
}
