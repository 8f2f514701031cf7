//! The JSON API, which docs/page.md describes. Handlers call the same functions as the command line.

mod concepts;
mod labels;
mod people;
mod photos;
mod search;
mod status;
pub mod videos;

use std::sync::Arc;

use anyhow::Result;

use super::error::HttpError;
use super::search_engine::SearchEngine;
use super::thumbnails::Thumbnails;
use crate::config::Config;
use crate::database::{Concept, FileId, PhotoLocation, Store};

/// The state that all requests share.
pub struct SharedState {
    config: Arc<Config>,
    secret: String,
    search_engine: SearchEngine,
    thumbnails: Thumbnails,
}

impl SharedState {
    pub fn new(config: Arc<Config>, secret: &str) -> Self {
        Self {
            search_engine: SearchEngine::default(),
            thumbnails: Thumbnails::new(&config),
            config,
            secret: secret.into(),
        }
    }
}

/// The context of one request, with its own database connection.
pub struct Api {
    shared: Arc<SharedState>,
    store: Store,
}

impl Api {
    pub fn open(shared: Arc<SharedState>) -> Result<Self> {
        Ok(Self { store: Store::open(&shared.config.database)?, shared })
    }

    fn locate_photo(&self, id: FileId) -> Result<PhotoLocation> {
        Ok(self.store.photos().locate(id)?.ok_or_else(|| HttpError::not_found(format!("there is no photo {id}")))?)
    }

    fn get_concept(&self, name: &str) -> Result<Concept> {
        let concept = self.store.concepts().find_trainable(name)?;
        Ok(concept.ok_or_else(|| HttpError::not_found(format!("there is no concept “{name}”")))?)
    }
}
