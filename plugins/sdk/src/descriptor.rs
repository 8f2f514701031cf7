//! What a descriptor declares about itself.

/// A photo is cut into `GRID` × `GRID` blocks.
pub const GRID: usize = 4;
pub const BLOCKS: usize = GRID * GRID;
/// The number of regions that the host stores for a descriptor of [`Scope::Regions`] that embeds text.
pub const MAX_TEXT_REGIONS: usize = 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Input {
    /// Pixels, stretched to a square of this side.
    Square(u32),
    /// Pixels, shrunk until the longer side is at most this. A small photo stays small.
    Fitted(u32),
    Text,
    Capture,
    /// No pixels are decoded until the plugin calls [`crate::Photo::crop`].
    OnDemand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Scope {
    /// One vector.
    Photo = 0,
    /// [`BLOCKS`] vectors, row by row.
    Blocks = 1,
    /// Any number of vectors, which the host counts into a bag of words.
    Points = 2,
    /// Vectors with boxes, as [`crate::Finding::Region`].
    Regions = 3,
    Tags = 4,
    /// In reading order.
    TextLines = 5,
    Attributes = 6,
}

impl Scope {
    pub const ALL: [Self; 7] =
        [Self::Photo, Self::Blocks, Self::Points, Self::Regions, Self::Tags, Self::TextLines, Self::Attributes];

    /// Whether a descriptor of this scope reports [`crate::Finding`]s.
    pub fn has_findings(self) -> bool {
        !matches!(self, Self::Photo | Self::Blocks | Self::Points)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Kernel {
    /// Measurements; the host standardises each dimension.
    Rbf = 0,
    /// A histogram: no value is negative.
    ChiSquared = 1,
    /// A neural network's vector, of length 1.
    Embedding = 2,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Descriptor {
    /// Unique among all plugins: lower-case letters, digits and hyphens.
    pub name: String,
    /// When it changes, the stored vectors are computed again.
    pub version: String,
    pub input: Input,
    pub scope: Scope,
    /// Of one vector.
    pub dimension: usize,
    pub kernel: Kernel,
    /// Computed for every photo only once a concept selects it.
    pub costly: bool,
    /// `embed_text` and `reference` serve it. With [`Scope::Regions`], its vectors lie in the space of the plugin's
    /// text embedding of the same dimension, and names and searches are matched against them too.
    pub embeds_text: bool,
    /// `distance` serves it.
    pub own_distance: bool,
    /// It gets the text, capture data and metadata whatever its input, and runs again when they change.
    #[cfg_attr(feature = "serde", serde(default))]
    pub uses_metadata: bool,
    /// Above 0, it runs after the library is annotated, and gets the findings of lower stages.
    #[cfg_attr(feature = "serde", serde(default))]
    pub stage: u32,
}

impl Descriptor {
    /// A cheap descriptor of the whole photo, at version 1. Change the rest with `..`.
    pub fn new(name: &str, input: Input, dimension: usize, kernel: Kernel) -> Self {
        Self {
            name: name.into(),
            version: "1".into(),
            input,
            scope: Scope::Photo,
            dimension,
            kernel,
            costly: false,
            embeds_text: false,
            own_distance: false,
            uses_metadata: false,
            stage: 0,
        }
    }

    /// A descriptor of tags, text lines or attributes, for which the host chooses the dimension and kernel.
    pub fn with_scope(name: &str, input: Input, scope: Scope) -> Self {
        Self { scope, ..Self::new(name, input, 0, Kernel::Rbf) }
    }
}
