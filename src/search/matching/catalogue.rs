//! The library's files in memory, which a query's terms select from by index.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::database::{FileId, Frame, PhotoFile, PictureId, StackId, Store};
use crate::search::frames::{find_frames, list_frame_pictures};
use crate::stacks::list_stacks;

#[derive(Clone, Copy)]
pub struct StackPosition {
    pub stack: StackId,
    /// 0 for the best.
    pub rank: u32,
    pub size: u32,
}

pub struct Catalogue {
    /// Sorted by id.
    pub files: Vec<PhotoFile>,
    /// Sorted, without duplicates. It includes the frames of videos.
    pub pictures: Vec<PictureId>,
    /// For each file, its index in `pictures`.
    pub picture_indices: Vec<usize>,
    /// The frames of each file that is a video, by the file's index.
    pub videos: BTreeMap<usize, Vec<Frame>>,
    /// For each file.
    pub stack_positions: Vec<Option<StackPosition>>,
    /// Most photos with a position were taken in the southern hemisphere.
    pub is_southern: bool,
    pub root_count: usize,
}

impl Catalogue {
    pub fn load(store: &Store) -> Result<Self> {
        let (files, stacks, frames) = store.read_snapshot(|| {
            Ok((store.photos().list_all()?, list_stacks(store, None)?, store.frames().list_all()?))
        })?;
        let pictures = list_frame_pictures(&files, &frames);
        let find_picture_index = |picture: PictureId| pictures.partition_point(|&other| other < picture);
        let videos = files.iter().map(|file| find_frames(&frames, file.picture)).enumerate();
        let mut positions = HashMap::new();
        for stack in stacks {
            let create_position = |rank| StackPosition { stack: stack.stack_id, rank, size: stack.photos.len() as u32 };
            positions.extend(stack.photos.iter().map(|member| member.id).zip((0..).map(create_position)));
        }
        let count_hemisphere = |is_southern| files.iter().filter(|file| file.is_southern == Some(is_southern)).count();
        Ok(Self {
            picture_indices: files.iter().map(|file| find_picture_index(file.picture)).collect(),
            videos: videos
                .filter(|(_, frames)| !frames.is_empty())
                .map(|(index, frames)| (index, frames.to_vec()))
                .collect(),
            stack_positions: files.iter().map(|file| positions.remove(&file.id)).collect(),
            is_southern: count_hemisphere(true) > count_hemisphere(false),
            root_count: store.roots().list()?.len(),
            pictures,
            files,
        })
    }

    pub fn find_picture_index(&self, picture: PictureId) -> Option<usize> {
        self.pictures.binary_search(&picture).ok()
    }

    /// `None` for a file that has arrived since the catalogue was loaded, or holds no photo.
    pub fn find_index(&self, file: FileId) -> Option<usize> {
        self.files.binary_search_by_key(&file, |file| file.id).ok()
    }
}
