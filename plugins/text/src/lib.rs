//! Histograms of textual concepts (Liu et al., *A Selective Weighted Late Fusion for Visual Concept Recognition*).
//!
//! Each word of a photo's text raises the bins of the dictionary concepts that WordNet puts near it.

mod dictionary;
mod histogram;
mod similarity;
mod wordnet;
mod words;

use std::ffi::CStr;
use std::sync::LazyLock;

use photogloss_sdk::{Descriptor, Features, Host, Input, Kernel, Photo, Plugin, Result};

use dictionary::Dictionary;
use histogram::{Histogram, Rule};
use similarity::Measure;

/// A histogram has a bin for each concept of its dictionary, in order, and a last one for everything else.
pub const DICTIONARIES: [(&str, &str); 2] =
    [("visual", include_str!("../data/visual.txt")), ("themes", include_str!("../data/themes.txt"))];

/// The histograms that each dictionary gives.
const VARIANTS: [(&str, Measure, Rule); 5] = [
    ("path-sum", Measure::Path, Rule::Sum),
    ("wup-sum", Measure::WuPalmer, Rule::Sum),
    ("wup-max", Measure::WuPalmer, Rule::Max),
    ("lch-max", Measure::LeacockChodorow, Rule::Max),
    ("kind-sum", Measure::KindOf, Rule::Sum),
];

static INDEXED: LazyLock<[Dictionary; 2]> =
    LazyLock::new(|| DICTIONARIES.map(|(_, list)| Dictionary::new(entries(list))));

/// The entries of a list in `data/`: separated by white space, with `#` before a comment line.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

pub struct TextPlugin;

photogloss_sdk::export!(TextPlugin, photogloss_plugin_text);

impl Plugin for TextPlugin {
    const NAME: &'static CStr = c"text";

    fn open(_: &mut Host) -> Result<Self> {
        Ok(Self)
    }

    fn descriptors(&self) -> Vec<Descriptor> {
        let of_dictionary = |(dictionary, list)| {
            let bins = entries(list).count() + 1;
            VARIANTS.map(|(variant, ..)| Descriptor {
                costly: true,
                ..Descriptor::new(&format!("text-{dictionary}-{variant}"), Input::Text, bins, Kernel::ChiSquared)
            })
        };
        DICTIONARIES.into_iter().flat_map(of_dictionary).collect()
    }

    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()> {
        let words = words::known_words(photo.text);
        if words.is_empty() {
            return Ok(());
        }
        for (first, dictionary) in (0..).step_by(VARIANTS.len()).zip(&*INDEXED) {
            let mut histograms: Vec<_> = (first..)
                .zip(VARIANTS)
                .filter(|&(descriptor, _)| features.wants(descriptor))
                .map(|(descriptor, (_, measure, rule))| (descriptor, Histogram::new(dictionary.len(), measure, rule)))
                .collect();
            if histograms.is_empty() {
                continue;
            }
            for &word in &words {
                let matches = dictionary.matches(word);
                histograms.iter_mut().for_each(|(_, histogram)| histogram.add_word(&matches));
            }
            for (descriptor, histogram) in histograms {
                features.set(descriptor, || histogram.normalised());
            }
        }
        Ok(())
    }
}
