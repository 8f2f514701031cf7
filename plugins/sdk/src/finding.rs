//! What a plugin can report besides the vectors of a photo and its blocks.

use crate::Scope;

/// Fractions of the upright photo, from its top left.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rect {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl Rect {
    pub const WHOLE_PHOTO: Self = Self { x: 0.0, y: 0.0, width: 1.0, height: 1.0 };

    /// Returns the part that lies inside the photo, or `None` if that is empty or a value is not finite.
    pub fn clip(self) -> Option<Self> {
        let clip_range = |start: f32, length: f32| {
            let (clipped_start, end) = (start.max(0.0), (start + length).min(1.0));
            let clipped_length = if start >= 0.0 && start + length <= 1.0 { length } else { end - clipped_start };
            ((start + length).is_finite() && clipped_length > 0.0).then_some((clipped_start, clipped_length))
        };
        let ((x, width), (y, height)) = (clip_range(self.x, self.width)?, clip_range(self.y, self.height)?);
        Some(Self { x, y, width, height })
    }
}

/// A confidence is from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Finding {
    Region { vector: Vec<f32>, confidence: f32, rect: Rect },
    Tag { name: String, confidence: f32, rect: Option<Rect> },
    TextLine { text: String, confidence: f32, rect: Rect },
    TextAttribute { name: String, text: String },
    NumberAttribute { name: String, number: f64 },
}

impl Finding {
    /// The scope that a descriptor must declare to report this.
    pub fn get_scope(&self) -> Scope {
        match self {
            Self::Region { .. } => Scope::Regions,
            Self::Tag { .. } => Scope::Tags,
            Self::TextLine { .. } => Scope::TextLines,
            Self::TextAttribute { .. } | Self::NumberAttribute { .. } => Scope::Attributes,
        }
    }
}
