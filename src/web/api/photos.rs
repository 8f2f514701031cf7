//! `/api/photos`, `/api/stacks` and `/api/folders`.

use std::collections::BTreeSet;

use anyhow::Result;
use axum::response::Response;
use serde::Deserialize;

use super::Api;
use crate::database::FileId;
use crate::platform::path_text::path_to_text;
use crate::search::mark_text_hits;
use crate::web::extract::{JsonBody, PhotoId, QueryString};
use crate::web::response::{create_json_response, create_response};
use crate::web::thumbnails::ThumbnailSize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JpegParameters {
    #[serde(default)]
    size: ThumbnailSize,
    offset: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StackChange {
    photo: FileId,
    is_unstacked: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TextParameters {
    #[serde(default)]
    query: String,
}

impl Api {
    pub fn get_text(
        self,
        (PhotoId(id), QueryString(parameters)): (PhotoId, QueryString<TextParameters>),
    ) -> Result<Response> {
        Ok(create_json_response(&mark_text_hits(&self.store, self.locate_photo(id)?.picture, &parameters.query)?))
    }

    /// Responds with the photo's details.
    pub fn set_unstacked(
        self,
        JsonBody(StackChange { photo, is_unstacked }): JsonBody<StackChange>,
    ) -> Result<Response> {
        self.store.stacks().set_unstacked(&[self.locate_photo(photo)?.picture], is_unstacked)?;
        self.get_photo(PhotoId(photo))
    }

    pub fn get_photo(self, PhotoId(id): PhotoId) -> Result<Response> {
        self.store.read_snapshot(|| {
            let photo = self.locate_photo(id)?;
            Ok(create_json_response(&self.store.annotations().get_photo_details(photo.picture, &photo.path)?))
        })
    }

    pub fn get_jpeg(
        self,
        (PhotoId(id), QueryString(parameters)): (PhotoId, QueryString<JpegParameters>),
    ) -> Result<Response> {
        let photo = self.locate_photo(id)?;
        let jpeg = self.shared.thumbnails.get_or_render(
            &self.shared.config,
            &self.store,
            &photo,
            parameters.size,
            parameters.offset,
        )?;
        Ok(create_response("image/jpeg", jpeg))
    }

    /// Lists the directories that contain files, and their ancestors up to the root.
    pub fn list_directories(&self) -> Result<Response> {
        let mut directories = BTreeSet::new();
        for root in self.store.roots().list()? {
            for directory in self.store.files().list_directories(&root.path)? {
                let ancestors = directory.components().as_path().ancestors();
                directories.extend(ancestors.take_while(|path| path.starts_with(&root.path)).map(path_to_text));
            }
        }
        Ok(create_json_response(&directories))
    }
}
