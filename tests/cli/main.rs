//! End-to-end tests of the commands.

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod backups;
mod blocks;
mod concept_changes;
mod edits;
mod evaluation;
mod explanations;
mod formats;
mod hierarchy;
mod history;
mod indexing;
mod labels;
mod leaks;
mod learning;
mod main_colours;
mod metadata;
mod namesakes;
mod people;
mod propagation;
mod queries;
mod query_results;
mod real_photos;
mod regions;
mod rejections;
mod released_names;
mod round_trips;
mod searching;
mod selection;
mod sidecars;
mod stacks;
mod terminal;
mod text_lines;
mod video_files;
mod videos;
mod views;
