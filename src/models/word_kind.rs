//! Classifies a keyword's text embedding by the kind of word that it is, from the prototypes in `word_kinds.tsv`.

use std::sync::LazyLock;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use photogloss_algorithms::matrix::{compute_mean_row, compute_squared_norms};
use photogloss_algorithms::whitening::Whitening;

use super::constants::CONSTANTS;
use super::embedding_space::PROMPT_TEMPLATES;

pub const PROTOTYPE_SOURCE: &str = include_str!("word_kinds.tsv");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    /// A word for something that a photo can show.
    Visible,
    /// The name of a person or a pet.
    Name,
    /// A string without a meaning.
    Code,
    Place,
    Date,
    Event,
    Relation,
    Possessive,
    Equipment,
    Workflow,
    /// A word such as "topics", which groups other keywords.
    Category,
}

/// Each kind with its name in `word_kinds.tsv`, in the order of `WordKind`.
const KINDS: [(WordKind, &str); 11] = [
    (WordKind::Visible, "visible"),
    (WordKind::Name, "name"),
    (WordKind::Code, "code"),
    (WordKind::Place, "place"),
    (WordKind::Date, "date"),
    (WordKind::Event, "event"),
    (WordKind::Relation, "relation"),
    (WordKind::Possessive, "possessive"),
    (WordKind::Equipment, "equipment"),
    (WordKind::Workflow, "workflow"),
    (WordKind::Category, "category"),
];

/// Each prototype's kind and prompt. A keyword is embedded as the mean of all templates. A prototype has only one,
/// selected by a checksum, so that the mean of a kind covers them all at a fifth of the cost.
static PROTOTYPES: LazyLock<Vec<(WordKind, String)>> = LazyLock::new(|| {
    let lines = PROTOTYPE_SOURCE.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let parse_line = |line: &'static str| {
        let (kind_name, words) = line.split_once('\t').expect("a line has a kind and words");
        let &(kind, _) = KINDS.iter().find(|(_, name)| *name == kind_name).expect("the kind is in KINDS");
        words.split('\t').map(move |word| {
            let checksum: usize = word.bytes().map(usize::from).sum();
            (kind, PROMPT_TEMPLATES[checksum % PROMPT_TEMPLATES.len()].replace("{}", word))
        })
    };
    lines.flat_map(parse_line).collect()
});

pub fn list_prototype_prompts() -> impl Iterator<Item = &'static str> {
    PROTOTYPES.iter().map(|(_, prompt)| prompt.as_str())
}

/// A word's log-likelihood under each kind, up to a common constant.
#[derive(Clone, Debug, Default)]
pub struct KindScores([f32; KINDS.len()]);

impl KindScores {
    pub fn get(&self, kind: WordKind) -> f32 {
        self.0[kind as usize]
    }

    pub fn with_bonus(mut self, kind: WordKind, bonus: f32) -> Self {
        self.0[kind as usize] += bonus;
        self
    }

    pub fn get_best_kind(&self) -> WordKind {
        let scored = KINDS.iter().zip(self.0).map(|(&(kind, _), score)| (kind, score));
        scored.reduce(|best, next| if next.1 > best.1 { next } else { best }).expect("there are kinds").0
    }

    /// Whether `kind` leads every other kind by `margin`.
    pub fn is_leading(&self, kind: WordKind, margin: f32) -> bool {
        self.clone().with_bonus(kind, -margin).get_best_kind() == kind
    }
}

/// Linear discriminant analysis with a shrunk covariance.
pub struct WordClassifier {
    /// A row for each kind.
    weights: Array2<f32>,
    intercepts: Array1<f32>,
}

impl WordClassifier {
    /// `prototypes` has a direction for each of `list_prototype_prompts`. Returns `None` if the text model does not
    /// separate their kinds.
    pub fn fit(prototypes: ArrayView2<f32>) -> Option<Self> {
        if prototypes.nrows() != PROTOTYPES.len() {
            return None;
        }
        let kinds: Vec<usize> = PROTOTYPES.iter().map(|&(kind, _)| kind as usize).collect();
        let (mut means, mut counts) = (Array2::zeros((KINDS.len(), prototypes.ncols())), Array1::zeros(KINDS.len()));
        for (&kind, prototype) in kinds.iter().zip(prototypes.outer_iter()) {
            means.row_mut(kind).scaled_add(1.0, &prototype);
            counts[kind] += 1.0;
        }
        means /= &counts.view().insert_axis(Axis(1));
        if compute_held_out_accuracy(prototypes, &kinds, &means, &counts) < CONSTANTS.word_kind.min_accuracy {
            return None;
        }
        let residuals = &prototypes - &means.select(Axis(0), &kinds);
        let shrinkage = CONSTANTS.word_kind.shrinkage;
        let whitening = Whitening::fit(residuals.view(), shrinkage);
        // `Whitening` scales the covariance so that this ridge is 1.
        let ridge = (shrinkage * residuals.pow2().mean()?).max(f32::EPSILON);
        let centre = compute_mean_row(means.view());
        let (mut weights, mut intercepts) = (Array2::zeros(means.dim()), Array1::zeros(KINDS.len()));
        for (kind, mean) in means.outer_iter().enumerate() {
            let direction = whitening.compute_discriminant((&mean - &centre).view()) / ridge;
            intercepts[kind] = -direction.dot(&(&mean + &centre)) / 2.0;
            weights.row_mut(kind).assign(&direction);
        }
        Some(Self { weights, intercepts })
    }

    pub fn compute_scores(&self, direction: ArrayView1<f32>) -> KindScores {
        let scores = self.weights.dot(&direction) + &self.intercepts;
        KindScores(std::array::from_fn(|kind| scores[kind]))
    }
}

/// Returns the share of `prototypes` that are nearest to the mean of their own kind, computed without them.
fn compute_held_out_accuracy(
    prototypes: ArrayView2<f32>,
    kinds: &[usize],
    means: &Array2<f32>,
    counts: &Array1<f32>,
) -> f32 {
    let is_correct = |(prototype, kind): &(ArrayView1<f32>, &usize)| {
        let mut distances = compute_squared_norms((means - prototype).view());
        distances[**kind] *= (counts[**kind] / (counts[**kind] - 1.0)).powi(2);
        distances.iter().all(|&distance| distance >= distances[**kind])
    };
    prototypes.outer_iter().zip(kinds).filter(is_correct).count() as f32 / kinds.len() as f32
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    /// Returns noise of unit variance, plus `separation` in the column of each prototype's kind.
    fn generate_prototypes(separation: f32) -> Array2<f32> {
        let mut random = fastrand::Rng::with_seed(1);
        Array2::from_shape_fn((PROTOTYPES.len(), 24), |(row, column)| {
            let noise = (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
            noise + separation * f32::from(column == PROTOTYPES[row].0 as usize)
        })
    }

    #[test]
    fn prototypes_are_unique_and_cover_every_kind() {
        assert_eq!(list_prototype_prompts().collect::<HashSet<_>>().len(), PROTOTYPES.len());
        for (index, (kind, name)) in KINDS.into_iter().enumerate() {
            assert_eq!(kind as usize, index);
            assert!(PROTOTYPES.iter().filter(|prototype| prototype.0 == kind).count() >= 8, "{name}");
        }
    }

    #[test]
    fn scores_are_gaussian_log_likelihoods() {
        let separation = 8.0;
        let classifier = WordClassifier::fit(generate_prototypes(separation).view()).unwrap();
        let mut word = Array1::zeros(24);
        word[WordKind::Place as usize] = separation;
        let scores = classifier.compute_scores(word.view());
        assert_eq!(scores.get_best_kind(), WordKind::Place);
        // Half of the squared distance between two means, over the shrunk variance.
        let expected_lead = separation.powi(2) / (1.0 + CONSTANTS.word_kind.shrinkage);
        let lead = scores.get(WordKind::Place) - scores.get(WordKind::Visible);
        assert!((lead / expected_lead - 1.0).abs() < 0.15, "lead is {lead}; expected {expected_lead}");
    }

    #[test]
    fn text_model_that_does_not_separate_kinds_gives_no_classifier() {
        assert!(WordClassifier::fit(generate_prototypes(0.0).view()).is_none());
    }
}
