//! Chooses the words of the table, and the noun senses that each is likely to have in the text of a photo.

use std::collections::{BTreeMap, HashSet};

use photogloss_sdk::Result;
use photogloss_text::{DICTIONARIES, entries};

use crate::database::{Database, Id, Lemma, Part};

const MOST_SENSES: usize = 4;
const LEAST_WEIGHT: f32 = 0.3;
/// Other words of under three letters are mostly abbreviations.
const SHORT_WORDS: [&str; 3] = ["ox", "tv", "uk"];

/// Lexicographer files: animal, artifact, body, food, object, phenomenon and plant.
const VISIBLE_TOPICS: [u8; 7] = [5, 6, 8, 13, 17, 19, 20];
const SPECIES_TOPICS: [u8; 2] = [5, 20];
const PERSON_TOPIC: u8 = 18;

/// Noun synsets and their weights.
type Senses = Vec<(Id, f32)>;

pub fn build(database: &Database) -> Result<BTreeMap<String, Senses>> {
    let stop_words: HashSet<_> = entries(include_str!("../../data/stop-words.txt")).collect();
    let mut lexicon = BTreeMap::<String, Senses>::new();
    for lemma in database.senses.keys() {
        let Some(base) = key(&lemma.1, &stop_words) else { continue };
        // Phrases of other kinds are idioms, which would swallow plain words: "catch fire".
        if base.contains('_') && (lemma.0 != Part::Noun || is_formal_name(database, lemma)) {
            continue;
        }
        let senses = weighted_senses(database, lemma);
        let irregular = database.irregular_forms.get(lemma).into_iter().flatten().cloned();
        let is_name = database.senses[lemma].iter().all(|id| database.synsets[id].is_instance());
        let regular = if is_name { Vec::new() } else { regular_forms(lemma.0, &base) };
        for form in irregular.chain(regular).filter_map(|form| key(&form, &stop_words)) {
            // A word in its own right comes first: "glasses" before "glass".
            lexicon.entry(form).or_default().extend(senses.iter().map(|&(id, weight)| (id, 0.6 * weight)));
        }
        lexicon.entry(base).or_default().extend(senses);
    }
    lexicon.retain(|_, senses| !senses.is_empty());
    lexicon.values_mut().for_each(keep_likeliest);
    lexicon.extend(stop_words.iter().filter(|word| word.contains('_')).map(|&phrase| (phrase.into(), Vec::new())));
    for entry in DICTIONARIES.iter().flat_map(|(_, list)| entries(list)) {
        lexicon.insert(entry.into(), concept(database, entry).ok_or(format!("WordNet has no noun `{entry}`"))?);
    }
    Ok(lexicon)
}

/// Spells a word as `src/words.rs` looks it up, unless it is not worth a place.
fn key(word: &str, stop_words: &HashSet<&str>) -> Option<String> {
    let tokens: Vec<_> = word.split(|c: char| !c.is_alphanumeric()).filter(|token| !token.is_empty()).collect();
    let key = tokens.join("_");
    let is_useful = match tokens[..] {
        [word] => !stop_words.contains(word) && (word.len() > 2 || SHORT_WORDS.contains(&word)),
        // "The hill" would hide "hill", and "a.m." is no phrase.
        [first, .., last] => !["a", "the"].contains(&first) && last.len() > 2 && !stop_words.contains(last),
        [] => false,
    };
    (is_useful && tokens.len() <= 4 && !key.contains(char::is_numeric)).then_some(key)
}

/// "Canis familiaris" and "Johann Sebastian Bach" are of kinds that are many, long and seldom typed.
fn is_formal_name(database: &Database, lemma: &Lemma) -> bool {
    let name = &lemma.1;
    database.senses[lemma].iter().map(|id| &database.synsets[id]).all(|synset| match synset.topic {
        PERSON_TOPIC => synset.is_instance() && name.split('_').count() > 2,
        topic if SPECIES_TOPICS.contains(&topic) => {
            let mut other_names = synset.words[1..].iter().filter(|word| word.contains(char::is_uppercase));
            name.starts_with("genus_") || other_names.any(|word| word.eq_ignore_ascii_case(name))
        }
        _ => false,
    })
}

/// The inflections that WordNet's morphy undoes by rule.
fn regular_forms(part: Part, base: &str) -> Vec<String> {
    let consonant_y = base.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'i', 'o', 'u']));
    let with_s = match consonant_y {
        Some(stem) => format!("{stem}ies"),
        None if ["s", "x", "z", "ch", "sh"].iter().any(|end| base.ends_with(end)) => format!("{base}es"),
        None => format!("{base}s"),
    };
    let stem = base.strip_suffix('e').unwrap_or(base);
    match part {
        Part::Noun => [with_s].into_iter().chain(base.strip_suffix("man").map(|stem| format!("{stem}men"))).collect(),
        Part::Verb if base.ends_with("ee") => vec![with_s, format!("{stem}ed"), format!("{base}ing")],
        Part::Verb => vec![with_s, format!("{stem}ed"), format!("{stem}ing")],
        Part::Adjective if base.len() <= 6 => vec![format!("{stem}er"), format!("{stem}est")],
        Part::Adjective => Vec::new(),
    }
}

/// WordNet's counts come from prose, where a tiger is as often a person. Photos show things.
fn weighted_senses(database: &Database, lemma: &Lemma) -> Senses {
    let mut senses = Vec::new();
    for (number, &id) in (1..).zip(&database.senses[lemma]) {
        let count = database.counts.get(&(lemma.clone(), number)).copied().unwrap_or(0);
        let frequency = ((count + 1) as f32 / number as f32).cbrt();
        let synset = &database.synsets[&id];
        let bias = match lemma.0 {
            Part::Noun if VISIBLE_TOPICS.contains(&synset.topic) => 1.5,
            Part::Noun if synset.topic == PERSON_TOPIC && (count < 2 || synset.is_instance()) => 0.4,
            Part::Noun => 1.0,
            Part::Adjective => 0.6,
            Part::Verb => 0.4,
        };
        senses.extend(nouns(database, &lemma.1, id).into_iter().map(|noun| (noun, frequency * bias)));
    }
    senses
}

/// Only nouns form one hierarchy, so other words stand for related nouns: "rainy" for rain, "swim" for swimming.
fn nouns(database: &Database, word: &str, id: Id) -> Vec<Id> {
    if id.0 == Part::Noun {
        return vec![id];
    }
    let pointers = database.synsets[&id].pointers.iter();
    pointers
        .filter(|pointer| ["+", "\\", "="].contains(&&*pointer.symbol))
        .filter(|pointer| pointer.word.as_ref().is_none_or(|source| source == word))
        .map(|pointer| pointer.target)
        .filter(|target| target.0 == Part::Noun && database.synsets[target].topic != PERSON_TOPIC)
        .collect()
}

fn keep_likeliest(senses: &mut Senses) {
    senses.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (top, mut seen) = (senses[0].1, HashSet::new());
    senses.retain_mut(|(id, weight)| {
        *weight /= top;
        *weight >= LEAST_WEIGHT && seen.insert(*id)
    });
    senses.truncate(MOST_SENSES);
}

/// The senses that a dictionary entry such as `rain.1.2` names.
fn concept(database: &Database, entry: &str) -> Option<Senses> {
    let (noun, numbers) = entry.split_once('.')?;
    let senses = database.senses.get(&(Part::Noun, noun.into()))?;
    numbers.split('.').map(|number| Some((*senses.get(number.parse::<usize>().ok()?.checked_sub(1)?)?, 1.0))).collect()
}
