//! An image in a HEIF file: one coded picture, or a grid of them.

use anyhow::{Context, Result, ensure};
use heifer_isobmff::boxes::{ColorInfo, Property};
use heifer_isobmff::{HeifFile, ItemId};

use super::codecs::{self, Canvas};
use crate::colour::{ColourSpace, YCbCr};
use crate::formats::{DAMAGED, DecodeOptions, TRUNCATED};
use crate::limits::count_pixels;
use crate::raster::Raster;
use crate::{Limits, Size};

pub struct Image<'a> {
    file: &'a HeifFile<'a>,
    id: ItemId,
    /// Row by row.
    tiles: Vec<ItemId>,
    columns: u32,
    tile_size: Size,
    uncropped_size: Size,
    /// The origin and size of the displayed rectangle.
    crop: ((u32, u32), Size),
}

impl<'a> Image<'a> {
    pub fn new(file: &'a HeifFile<'a>, id: ItemId) -> Result<Self> {
        let get_item_size = |id| file.image_size(id).ok().flatten().context(DAMAGED);
        let mut size = get_item_size(id)?;
        let (mut tiles, mut columns, mut rows) = (vec![id], 1, 1);
        if file.item(id).context(DAMAGED)?.item_type.0 == *b"grid" {
            let grid = file.grid(id).context(TRUNCATED)?;
            (tiles, columns, rows) =
                (file.referenced_items(id, b"dimg").to_vec(), grid.columns.into(), grid.rows.into());
            size = (grid.output_width, grid.output_height);
        }
        let tile_size = get_item_size(*tiles.first().context(DAMAGED)?)?;
        let covers = |tiles: u32, tile: u32, image_length: u32| tile > 0 && image_length.div_ceil(tile) == tiles;
        ensure!(tiles.len() == (columns * rows) as usize, DAMAGED);
        ensure!(covers(columns, tile_size.0, size.0) && covers(rows, tile_size.1, size.1), DAMAGED);
        let crop =
            file.item_properties(id)?.find_map(|property| get_aperture(property, size)).unwrap_or(((0, 0), size));
        Ok(Self { file, id, tiles, columns, tile_size, uncropped_size: size, crop })
    }

    /// Checks that the tiles are within the limits, and their data within the file.
    pub fn check(&self, limits: Limits) -> Result<()> {
        limits.check_dimensions(self.uncropped_size)?;
        limits.check_dimensions(self.tile_size)?;
        self.tiles.iter().try_for_each(|&tile| self.file.item_data(tile).map(drop).ok().context(TRUNCATED))
    }

    /// Before the orientation is applied.
    pub fn get_size(&self) -> Size {
        self.crop.1
    }

    fn get_properties(&self, id: ItemId) -> impl Iterator<Item = &'a Property> {
        self.file.item_properties(id).into_iter().flatten()
    }

    /// Returns the EXIF orientation that equals the `irot` and `imir` properties in their order, if there are any.
    pub fn get_orientation(&self) -> Option<u8> {
        // The state means: mirror left to right if `is_mirrored`, then rotate.
        let mut state = None;
        for property in self.get_properties(self.id) {
            let (is_mirrored, clockwise_turns): (bool, u8) = state.unwrap_or_default();
            state = match *property {
                Property::Rotation(anticlockwise) => Some((is_mirrored, (clockwise_turns + 4 - anticlockwise % 4) % 4)),
                Property::Mirror(top_to_bottom) => {
                    Some((!is_mirrored, (4 + 2 * u8::from(top_to_bottom) - clockwise_turns) % 4))
                }
                _ => state,
            };
        }
        let (is_mirrored, clockwise_turns) = state?;
        Some([[1, 6, 3, 8], [2, 7, 4, 5]][usize::from(is_mirrored)][usize::from(clockwise_turns)])
    }

    fn find_referencing_images(&self, reference: &[u8; 4]) -> impl Iterator<Item = Self> {
        self.file.referencing_items(self.id, reference).into_iter().filter_map(|id| Self::new(self.file, id).ok())
    }

    pub fn find_thumbnails(&self) -> impl Iterator<Item = Self> {
        self.find_referencing_images(b"thmb")
    }

    pub fn find_alpha(&self) -> Option<Self> {
        const TYPES: [&str; 2] = ["urn:mpeg:hevc:2015:auxid:1", "urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"];
        let is_alpha =
            |property: &Property| matches!(property, Property::AuxiliaryType(urn) if TYPES.contains(&urn.as_str()));
        self.find_referencing_images(b"auxl").find(|image| image.get_properties(image.id).any(is_alpha))
    }

    /// Whether this thumbnail is large enough, and has the codec, aspect ratio and orientation of `image`.
    pub fn can_replace(&self, image: &Self, min_side: u32) -> bool {
        let get_aspect_ratio = |(width, height): Size| f64::from(width) / f64::from(height);
        let get_codec = |image: &Self| self.file.item(image.tiles[0]).ok().map(|tile| tile.item_type);
        self.get_size().0.min(self.get_size().1) >= min_side
            && (get_aspect_ratio(self.get_size()) / get_aspect_ratio(image.get_size()) - 1.0).abs() < 0.02
            && self.get_orientation().unwrap_or(1) == image.get_orientation().unwrap_or(1)
            && get_codec(self) == get_codec(image)
    }

    /// The colour properties of the image, then those of its first tile, since a grid may have none.
    fn get_colour_properties(&self) -> impl Iterator<Item = &'a ColorInfo> {
        let properties = self.get_properties(self.id).chain(self.get_properties(self.tiles[0]));
        properties.filter_map(|property| if let Property::Color(colour) = property { Some(colour) } else { None })
    }

    /// The container's colour space; a profile takes precedence over code points.
    pub fn get_colour_space(&self) -> Option<ColourSpace> {
        let spaces = self.get_colour_properties().map(|colour| match *colour {
            ColorInfo::Icc(ref icc) => ColourSpace::Icc(icc.clone()),
            ColorInfo::Nclx { primaries, transfer, .. } => {
                ColourSpace::Coded { primaries: primaries as u8, transfer: transfer as u8 }
            }
        });
        spaces.min_by_key(|space| !matches!(space, ColourSpace::Icc(_)))
    }

    /// Returns the bytes that a codec takes for one tile: 16-bit planes, and about as much again for its working state.
    fn estimate_tile_memory(&self) -> u64 {
        let chroma_format = self.file.hevc_config(self.tiles[0]).ok().flatten().map(|config| config.chroma_format);
        let is_subsampled = chroma_format.is_none_or(|chroma_format| chroma_format <= 1);
        count_pixels(self.tile_size) * if is_subsampled { 6 } else { 12 }
    }

    /// Returns the downscaled picture, and the colour space that its coded stream declares.
    pub fn decode(&self, options: DecodeOptions) -> Result<(Raster, ColourSpace)> {
        options.check_memory(self.get_size(), self.estimate_tile_memory())?;
        let mut canvas = Canvas::new(self.crop, self.tile_size, options.min_side);
        let mut coding = None;
        for (index, &tile) in (0..).zip(&self.tiles) {
            let origin = (index % self.columns * self.tile_size.0, index / self.columns * self.tile_size.1);
            coding = Some(codecs::decode_tile(self.file, tile, &mut canvas, origin).context(DAMAGED)?);
        }
        let mut coding = coding.context(DAMAGED)?;
        let declared_ycbcr = self.get_colour_properties().find_map(|colour| match *colour {
            ColorInfo::Nclx { matrix, full_range, .. } => Some(YCbCr { matrix, full_range }),
            ColorInfo::Icc(_) => None,
        });
        coding.ycbcr = declared_ycbcr.unwrap_or(coding.ycbcr);
        Ok((canvas.finish(&coding), coding.space))
    }
}

/// The crop rectangle of a `clap` property, which stores its size and its offset from the image's centre.
fn get_aperture(property: &Property, size: Size) -> Option<((u32, u32), Size)> {
    let &Property::CleanAperture { width, height, horiz_offset, vert_offset } = property else { return None };
    let compute_span = |length: (u32, u32), offset: (i32, u32), image_length: u32| {
        let length = length.0.checked_div(length.1).filter(|length| (1..=image_length).contains(length))?;
        let start = f64::from(image_length - length) / 2.0 + f64::from(offset.0) / f64::from(offset.1);
        Some(((start as u32).min(image_length - length), length))
    };
    let ((left, width), (top, height)) =
        (compute_span(width, horiz_offset, size.0)?, compute_span(height, vert_offset, size.1)?);
    Some(((left, top), (width, height)))
}
