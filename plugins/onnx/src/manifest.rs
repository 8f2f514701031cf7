//! Parses and validates a manifest and its tags file.

use std::fmt::{Debug, Display};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use photogloss_sdk::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

const MAX_TEXT_FILE_LENGTH: u64 = 4 << 20;
const MAX_TAG_COUNT: usize = 65_536;
const MAX_TAG_LENGTH: usize = 200;
const MAX_QUOTED_VALUE_LENGTH: usize = 80;
const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const IMAGENET_STD: [f32; 3] = [0.229, 0.224, 0.225];

const COMMON_KEYS: [&str; 8] = ["size", "fit", "mean", "std", "layout", "output", "costly", "stage"];
const EMBEDDING_KEYS: [&str; 2] = ["embedding", "pooling"];
const TAG_KEYS: [&str; 4] = ["tags", "activation", "min_confidence", "max_tags"];

pub struct Manifest {
    pub size: u32,
    pub fit: Fit,
    pub mean: [f32; 3],
    pub std: [f32; 3],
    pub layout: Layout,
    pub output: Option<String>,
    pub task: Task,
    pub is_costly: bool,
    pub stage: u32,
}

pub enum Task {
    Embedding { dimension: usize, pooling: Pooling },
    Tags(Classifier),
}

pub struct Classifier {
    /// In the order of the model's scores.
    pub tags: Vec<String>,
    pub activation: Activation,
    pub min_confidence: f32,
    pub max_tags: usize,
}

// The discriminants of these four enums are hashed into descriptor versions, so add new variants last.

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fit {
    Stretch,
    Crop,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    Nchw,
    Nhwc,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    Mean,
    First,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    Softmax,
    Sigmoid,
    None,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let entries = Entries(read_text(path)?.parse()?);
        entries.validate_keys()?;
        let task = match entries.get_in_range("embedding", 1..=8192)? {
            Some(dimension) => Task::Embedding { dimension, pooling: entries.get("pooling")?.unwrap_or(Pooling::Mean) },
            None => Task::Tags(Classifier {
                tags: entries.read_tags(path).map_err(|error| entries.format_error("tags", error))?,
                activation: entries.get("activation")?.unwrap_or(Activation::Softmax),
                min_confidence: entries.get_in_range("min_confidence", 0.0..=1.0)?.unwrap_or(0.5),
                max_tags: entries.get_in_range("max_tags", 1..=100)?.unwrap_or(5),
            }),
        };
        Ok(Self {
            // A crop requests twice this from the host, whose maximum is 4096.
            size: entries.get_in_range("size", 1..=2048)?.unwrap_or(224),
            fit: entries.get("fit")?.unwrap_or(Fit::Stretch),
            mean: entries.get_channel_values("mean", 0.0..=1.0)?.unwrap_or(IMAGENET_MEAN),
            std: entries.get_channel_values("std", 0.001..=1.0)?.unwrap_or(IMAGENET_STD),
            layout: entries.get("layout")?.unwrap_or(Layout::Nchw),
            output: entries.get("output")?,
            task,
            is_costly: entries.get("costly")?.unwrap_or(false),
            stage: entries.get("stage")?.unwrap_or(0),
        })
    }
}

/// Deserialises one key at a time, so that every error names the key and its value.
struct Entries(Table);

impl Entries {
    fn format_error(&self, key: &str, reason: impl Display) -> String {
        let value = self.0[key].to_string();
        let ellipsis = if value.chars().count() > MAX_QUOTED_VALUE_LENGTH { "…" } else { "" };
        format!("`{key} = {value:.MAX_QUOTED_VALUE_LENGTH$}{ellipsis}`: {reason}")
    }

    fn validate_keys(&self) -> Result<()> {
        let (has_embedding, has_tags) = (self.0.contains_key("embedding"), self.0.contains_key("tags"));
        let known_keys = [&COMMON_KEYS[..], &EMBEDDING_KEYS, &TAG_KEYS].concat();
        if let Some(key) = self.0.keys().find(|key| !known_keys.contains(&key.as_str())) {
            return Err(self.format_error(key, format!("unknown key; the keys are {}", known_keys.join(", "))).into());
        }
        let (task_key, excluded_keys) = match (has_embedding, has_tags) {
            (true, _) => ("embedding", &TAG_KEYS[..]),
            (false, true) => ("tags", &EMBEDDING_KEYS[..]),
            (false, false) => return Err("either `embedding` or `tags` is required".into()),
        };
        match excluded_keys.iter().find(|&&key| self.0.contains_key(key)) {
            Some(key) => Err(self.format_error(key, format!("cannot be combined with `{task_key}`")).into()),
            None => Ok(()),
        }
    }

    fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let value = self.0.get(key).cloned().map(Value::try_into).transpose();
        value.map_err(|error| self.format_error(key, error.message()).into())
    }

    fn get_in_range<T>(&self, key: &str, range: RangeInclusive<T>) -> Result<Option<T>>
    where
        T: DeserializeOwned + PartialOrd + Debug,
    {
        match self.get(key)? {
            Some(value) if !range.contains(&value) => {
                Err(self.format_error(key, format!("must be from {:?} to {:?}", range.start(), range.end())).into())
            }
            value => Ok(value),
        }
    }

    fn get_channel_values(&self, key: &str, range: RangeInclusive<f32>) -> Result<Option<[f32; 3]>> {
        match self.get::<Vec<f32>>(key)?.as_deref() {
            None => Ok(None),
            Some(&[red, green, blue]) if [red, green, blue].iter().all(|value| range.contains(value)) => {
                Ok(Some([red, green, blue]))
            }
            Some(_) => {
                let (min, max) = range.into_inner();
                let reason = format!("must be 3 numbers from {min} to {max}, for pixel values from 0 to 1");
                Err(self.format_error(key, reason).into())
            }
        }
    }

    fn read_tags(&self, manifest_path: &Path) -> Result<Vec<String>> {
        let tags: Vec<String> = match &self.0["tags"] {
            Value::String(file_name) => {
                let text = read_text(&manifest_path.with_file_name(file_name))?;
                // If a blank line stood for a class, `prepare` reports that the tag count is wrong.
                text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
            }
            value => {
                let names = value.as_array().and_then(|values| {
                    values.iter().map(|value| Some(value.as_str()?.trim().into())).collect::<Option<_>>()
                });
                names.ok_or("must be a file name or an array of strings")?
            }
        };
        if !(1..=MAX_TAG_COUNT).contains(&tags.len()) {
            return Err(format!("has {} tags; expected 1 to {MAX_TAG_COUNT}", tags.len()).into());
        }
        for (number, tag) in (1..).zip(&tags) {
            let length = tag.chars().count();
            if !(1..=MAX_TAG_LENGTH).contains(&length) {
                return Err(format!("tag {number} has {length} characters; expected 1 to {MAX_TAG_LENGTH}").into());
            }
            if tag.contains(char::is_control) {
                return Err(format!("tag {number}, {tag:?}, contains a control character").into());
            }
        }
        Ok(tags)
    }
}

/// Reads UTF-8, or the encoding that a byte order mark names.
fn read_text(path: &Path) -> Result<String> {
    let format_read_error = |error| format!("cannot read the file: {error}");
    let metadata = fs::metadata(path).map_err(format_read_error)?;
    if !metadata.is_file() {
        return Err("not a regular file".into());
    }
    if metadata.len() > MAX_TEXT_FILE_LENGTH {
        return Err(format!("the file has {} bytes; the maximum is {MAX_TEXT_FILE_LENGTH}", metadata.len()).into());
    }
    match encoding_rs::UTF_8.decode(&fs::read(path).map_err(format_read_error)?) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(format!("the file is not valid {}; save it as UTF-8", encoding.name()).into()),
    }
}
