//! How alike two synsets are, and how much of that likeness is worth counting.

/// Steps on the longest way from a noun to the root.
const TAXONOMY_DEPTH: f32 = 19.0;

/// Two nouns this many steps apart have little in common. Nor have two at this Wu-Palmer similarity.
const UNRELATED_STEPS: u8 = 5;
const UNRELATED_WU_PALMER: f32 = 0.7;

/// How a sense stands to a concept, taking the best of their common ancestors for each figure.
#[derive(Clone, Copy)]
pub struct Relation {
    steps: u8,
    wu_palmer: f32,
    is_kind: bool,
}

impl Relation {
    pub const NONE: Self = Self { steps: u8::MAX, wu_palmer: 0.0, is_kind: false };

    /// Takes account of a common ancestor at `depth`, which is `up` steps above the sense and `down` above the concept.
    pub fn meet(&mut self, depth: u8, up: u8, down: u8) {
        let (shared, steps) = (2.0 * f32::from(depth), up + down);
        self.steps = self.steps.min(steps);
        self.wu_palmer = self.wu_palmer.max(shared / (shared + f32::from(steps)));
        self.is_kind |= down == 0;
    }

    /// Whether any measure gives a contribution. Most pairs are not close, which saves the arithmetic.
    pub fn is_close(self) -> bool {
        self.steps < UNRELATED_STEPS || self.wu_palmer > UNRELATED_WU_PALMER || self.is_kind
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Measure {
    Path,
    WuPalmer,
    LeacockChodorow,
    /// 1 if the sense is the concept or lies below it, however far: a tiger is an animal, seven steps up.
    KindOf,
}

impl Measure {
    pub fn similarity(self, relation: Relation) -> f32 {
        let nodes = f32::from(relation.steps) + 1.0;
        match self {
            Self::Path => 1.0 / nodes,
            Self::WuPalmer => relation.wu_palmer,
            Self::LeacockChodorow => (2.0 * TAXONOMY_DEPTH / nodes).ln(),
            Self::KindOf => f32::from(relation.is_kind),
        }
    }

    /// The similarity, stretched to run from 0 for unrelated nouns to 1 for synonyms, and squared. Raw similarities
    /// are so far above 0 for any two nouns that they would fill every bin, and drown the few that matter.
    pub fn contribution(self, relation: Relation) -> f32 {
        const SAME: Relation = Relation { steps: 0, wu_palmer: 1.0, is_kind: true };
        const UNRELATED: Relation = Relation { steps: UNRELATED_STEPS, wu_palmer: UNRELATED_WU_PALMER, is_kind: false };
        let (floor, top) = (self.similarity(UNRELATED), self.similarity(SAME));
        ((self.similarity(relation) - floor).max(0.0) / (top - floor)).powi(2)
    }
}
