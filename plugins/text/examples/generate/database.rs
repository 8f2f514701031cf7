//! Reads WordNet's own files, whose formats the manual pages wndb(5) and cntlist(5) give.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use photogloss_sdk::Result;

/// A part of speech.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Noun,
    Verb,
    Adjective,
}

impl Part {
    /// From a pointer's letter or a sense key's digit. Adverbs are left out.
    fn from_code(code: &str) -> Option<Self> {
        match code {
            "n" | "1" => Some(Self::Noun),
            "v" | "2" => Some(Self::Verb),
            "a" | "s" | "3" | "5" => Some(Self::Adjective),
            _ => None,
        }
    }
}

/// A synset's file and offset.
pub type Id = (Part, u32);
pub type Lemma = (Part, String);

pub struct Pointer {
    pub symbol: String,
    pub target: Id,
    /// The one word of the synset that it belongs to, if not to them all.
    pub word: Option<String>,
}

pub struct Synset {
    /// The number of its lexicographer file: see lexnames(5).
    pub topic: u8,
    /// With their capitals, the usual one first.
    pub words: Vec<String>,
    pub pointers: Vec<Pointer>,
}

impl Synset {
    /// Whether it is one named person, place or thing.
    pub fn is_instance(&self) -> bool {
        self.targets(&["@i"]).next().is_some()
    }

    pub fn targets(&self, symbols: &[&str]) -> impl Iterator<Item = Id> {
        self.pointers.iter().filter(|pointer| symbols.contains(&&*pointer.symbol)).map(|pointer| pointer.target)
    }
}

#[derive(Default)]
pub struct Database {
    pub synsets: BTreeMap<Id, Synset>,
    /// Commonest first.
    pub senses: BTreeMap<Lemma, Vec<Id>>,
    /// How often a lemma's sense, numbered from 1, was seen in WordNet's tagged texts.
    pub counts: HashMap<(Lemma, usize), u32>,
    pub irregular_forms: HashMap<Lemma, Vec<String>>,
}

impl Database {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut database = Self::default();
        for (part, name) in [(Part::Noun, "noun"), (Part::Verb, "verb"), (Part::Adjective, "adj")] {
            each_row(&folder.join(format!("data.{name}")), |row| {
                database.synsets.insert((part, row[0].parse()?), synset(row)?);
                Ok(())
            })?;
            each_row(&folder.join(format!("index.{name}")), |row| {
                let offsets = &row[row.len() - row[2].parse::<usize>()?..];
                let senses = offsets.iter().map(|offset| Ok((part, offset.parse()?))).collect::<Result<_>>()?;
                database.senses.insert((part, row[0].into()), senses);
                Ok(())
            })?;
            each_row(&folder.join(format!("{name}.exc")), |row| {
                for &base in &row[1..] {
                    database.irregular_forms.entry((part, base.into())).or_default().push(row[0].into());
                }
                Ok(())
            })?;
        }
        each_row(&folder.join("cntlist.rev"), |row| {
            let (lemma, key) = row[0].split_once('%').ok_or("a sense key lacks its %")?;
            if let Some(part) = Part::from_code(&key[..1]) {
                database.counts.insert(((part, lemma.into()), row[1].parse()?), row[2].parse()?);
            }
            Ok(())
        })?;
        Ok(database)
    }
}

fn each_row(file: &Path, mut read: impl FnMut(&[&str]) -> Result<()>) -> Result<()> {
    let text = fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
    // The licence's lines start with a space.
    text.lines()
        .filter(|line| !line.starts_with(' '))
        .try_for_each(|line| read(&line.split_whitespace().collect::<Vec<_>>()))
}

fn synset(row: &[&str]) -> Result<Synset> {
    let (words, rest) = row[4..].split_at(2 * usize::from_str_radix(row[3], 16)?);
    // An adjective may carry a marker such as "(p)".
    let words: Vec<String> =
        words.iter().step_by(2).filter_map(|word| word.split('(').next()).map(Into::into).collect();
    let mut pointers = Vec::new();
    for &[symbol, offset, part, ends] in &rest[1..].as_chunks().0[..rest[0].parse()?] {
        let Some(part) = Part::from_code(part) else { continue };
        let source = usize::from_str_radix(&ends[..2], 16)?.checked_sub(1);
        let word = source.map(|index| words[index].to_lowercase());
        pointers.push(Pointer { symbol: symbol.into(), target: (part, offset.parse()?), word });
    }
    Ok(Synset { topic: row[1].parse()?, words, pointers })
}
