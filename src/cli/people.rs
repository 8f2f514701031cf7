//! `people`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use photogloss_sdk::Rect;

use super::confirmation::confirm_erasure;
use super::output::Output;
use crate::config::Config;
use crate::database::{Face, FaceId, PersonSummary, Store};
use crate::indexing::finder::PhotoFinder;
use crate::people::answers::{PeopleChange, apply_people_change, reject_person};
use crate::people::erasure::{erase_people, list_naming_searches};
use crate::people::update_people;
use crate::platform::text::format_count;
use crate::sidecars::{filter_exported, rewrite_sidecars};

#[derive(clap::Args)]
pub struct People {
    #[command(subcommand)]
    action: Option<Action>,
    /// List the hidden people too
    #[arg(long)]
    hidden: bool,
}

#[derive(clap::Args)]
struct FaceArguments {
    photo: PathBuf,
    /// A point in the face, as fractions of the photo from its top left. It is needed if there are several faces
    #[arg(long, value_name = "X,Y", value_parser = parse_point)]
    at: Option<(f32, f32)>,
}

/// A person is given by name, or by the id that `people` prints.
#[derive(clap::Subcommand)]
enum Action {
    /// Name a face, and with it the faces like it
    Assign {
        name: String,
        #[command(flatten)]
        face: FaceArguments,
    },
    /// Say that a person is not in these photos
    Reject {
        name: String,
        #[arg(required = true, value_name = "PHOTO")]
        photos: Vec<PathBuf>,
    },
    /// Rename a person, or name a group by its id
    Rename { old: String, new: String },
    /// Say that two people or groups are one, who keeps the second's name
    Merge { first: String, second: String },
    /// Take a face and those like it out of their group, into a new one
    Split(FaceArguments),
    /// Hide a stranger's face and those like it
    Ignore(FaceArguments),
    /// Leave a person or group out of the list, and recognise them no more
    Hide { name: String },
    /// Undo `hide`
    Unhide { name: String },
    /// Erase all faces and names
    Delete {
        #[arg(long, required = true)]
        all: bool,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Look for faces again in the photos that have none, as after `delete`
    Detect,
}

impl People {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let mut store = Store::open(&config.database)?;
        let Some(action) = self.action else { return list_people(&store, output, self.hidden) };
        let find_face = |arguments: FaceArguments| arguments.find_face(config, &store);
        let change = match action {
            Action::Assign { name, face } => PeopleChange::Assign(name, find_face(face)?),
            Action::Rename { old, new } => PeopleChange::Rename(old, new),
            Action::Merge { first, second } => PeopleChange::Merge(first, second),
            Action::Split(face) => PeopleChange::Split(find_face(face)?),
            Action::Ignore(face) => PeopleChange::Ignore(find_face(face)?),
            Action::Hide { name } => PeopleChange::Hide(name, true),
            Action::Unhide { name } => PeopleChange::Hide(name, false),
            Action::Reject { name, photos } => {
                let mut finder = PhotoFinder::new(&store, config);
                let pictures = photos.iter().map(|photo| finder.find_picture(photo)).collect::<Result<Vec<_>>>()?;
                return reject_person(config, &store, &name, &pictures)
                    .map(|()| super::backup::refresh_after_change(config, &store));
            }
            Action::Delete { yes, .. } => return delete_people(config, &mut store, yes),
            Action::Detect => {
                store.people().queue_detection(&config.people.descriptor)?;
                log::info!("the photos are queued for the daemon, or for `photogloss index`");
                return Ok(());
            }
        };
        apply_people_change(config, &store, &change)?.into_iter().for_each(|warning| log::warn!("{warning}"));
        super::backup::refresh_after_change(config, &store);
        Ok(())
    }
}

impl FaceArguments {
    fn find_face(&self, config: &Config, store: &Store) -> Result<FaceId> {
        let (picture, path) = (PhotoFinder::new(store, config).find_picture(&self.photo)?, self.photo.display());
        update_people(config, store)?;
        let faces = store.faces().list_for_picture(picture)?;
        ensure!(
            !faces.is_empty(),
            "no face is known in {path}; `photogloss status` says whether faces are still being detected"
        );
        let contains_point = |Face { rect, .. }: &&Face| {
            self.at.is_none_or(|(x, y)| {
                (rect.x..=rect.x + rect.width).contains(&x) && (rect.y..=rect.y + rect.height).contains(&y)
            })
        };
        let compute_distance = |Face { rect, .. }: &Face| {
            self.at.map_or(0.0, |(x, y)| (rect.x + rect.width / 2.0 - x).hypot(rect.y + rect.height / 2.0 - y))
        };
        let nearest = faces
            .iter()
            .filter(contains_point)
            .min_by(|left, right| compute_distance(left).total_cmp(&compute_distance(right)));
        let options =
            Vec::from_iter(faces.iter().map(|face| format!("--at {}", format_centre(face.rect)))).join(" or ");
        match nearest {
            Some(face) if self.at.is_some() || faces.len() == 1 => Ok(face.id),
            Some(_) => bail!("{path} has {} faces; choose one with {options}", faces.len()),
            None => bail!("no face in {path} contains that point; use {options}"),
        }
    }
}

pub fn format_centre(rect: Rect) -> String {
    format!("{:.3},{:.3}", rect.x + rect.width / 2.0, rect.y + rect.height / 2.0)
}

fn parse_point(text: &str) -> Result<(f32, f32)> {
    let parse_fraction = |text: &str| text.trim().parse().ok().filter(|fraction| (0.0..=1.0).contains(fraction));
    let point = text.split_once(',').and_then(|(x, y)| parse_fraction(x).zip(parse_fraction(y)));
    point.context("expected two fractions from 0 to 1, such as 0.5,0.25")
}

fn list_people(store: &Store, output: &mut Output, includes_hidden: bool) -> Result<()> {
    let mut people = store.people().list_summaries()?;
    people.retain(|person| includes_hidden || !person.is_hidden);
    output.print_list(
        &people,
        &["id", "name", "photos"],
        |PersonSummary { id, name, photo_count, is_hidden, has_unlike_faces }| {
            let notes = [
                is_hidden.then_some("hidden"),
                has_unlike_faces.then_some("has faces that look like different people"),
            ];
            let notes = Vec::from_iter(notes.into_iter().flatten()).join(", ");
            vec![id.to_string(), name.clone().unwrap_or_default(), photo_count.to_string(), notes]
        },
    )
}

fn delete_people(config: &Config, store: &mut Store, is_confirmed: bool) -> Result<()> {
    let (names, photos) = (store.people().list_names()?, store.people().list_named_paths()?);
    let offline_count = photos.iter().filter(|photo| !photo.exists()).count();
    let (exported, searches) =
        (filter_exported(store, photos)?, list_naming_searches(store.saved_searches().list()?, &names));
    let summary = format!(
        "{} with their vectors, {} ({}) with their labels and the {} saved searches that have them, from the database, its free pages, every label backup \
         and {}",
        format_count(store.people().count_faces()?, "face"),
        format_count(names.len(), "name"),
        names.join(", "),
        searches.len(),
        format_count(exported.len(), "sidecar")
    );
    if !is_confirmed {
        confirm_erasure(&format!("this erases {summary}"))?;
    }
    erase_people(config, store)?;
    let failure_count = rewrite_sidecars(config, store, &exported)?.failures + offline_count;
    store.vacuum().context("traces of them may be left in the database's files")?;
    log::info!("erased {summary}. New photos are still searched for faces unless `disabled_plugins` has the plugin");
    ensure!(
        failure_count == 0,
        "the sidecars of {} are offline or could not be written; `photogloss sidecars write` updates them",
        format_count(failure_count, "photo")
    );
    Ok(())
}
