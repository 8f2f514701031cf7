//! `show`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use photogloss_sdk::GRID;
use serde::Serialize;

use super::output::{Output, format_decimals};
use crate::config::Config;
use crate::database::{Annotation, FaceDetails, Store};
use crate::indexing::finder::PhotoFinder;
use crate::platform::paths::resolve_real_path;
use crate::platform::text::format_video_time;
use crate::scoring::explanation::{Explainer, Explanation};

#[derive(clap::Args)]
pub struct Show {
    photo: PathBuf,
    /// Explain why the photo has this concept, or lacks it
    #[arg(long, value_name = "NAME")]
    concept: Option<String>,
}

impl Show {
    pub fn run(self, config: &Config, output: &mut Output) -> Result<()> {
        let store = Store::open(&config.database)?;
        let picture = PhotoFinder::new(&store, config).find_picture(&self.photo)?;
        let photo = store.annotations().get_photo_details(picture, &resolve_real_path(&self.photo)?)?;
        let photo = photo.with_context(|| format!("{} has been deleted; its labels are kept", self.photo.display()))?;
        if let Some(name) = &self.concept {
            let concept = store.concepts().get_by_name(name)?;
            let explanation = Explainer::new(config.clone())?.explain(concept.id, &[picture])?.remove(0);
            return print_explanation(
                output,
                &PhotoExplanation { path: photo.path, concept: concept.name, explanation },
            );
        }
        if output.json {
            return output.print_object(&photo);
        }
        output.print_line(&photo.path)?;
        let position = photo.latitude.zip(photo.longitude).map(|(north, east)| format!("at {north:.4} {east:.4}"));
        let stack = photo.stack_id.map(|stack| format!("in stack:{stack}"));
        let size = Some(format!("{} × {}", photo.width, photo.height));
        let kind = photo.duration_seconds.map(|seconds| format!("video of {}", format_video_time(seconds.round())));
        let kind = kind.or(photo.live_video_path.map(|path| format!("live with {path}")));
        let details =
            [size, kind, photo.taken_at, photo.camera, photo.city, photo.admin_region, photo.country, position, stack];
        output.print_line(details.into_iter().flatten().collect::<Vec<_>>().join(", "))?;
        output.print_line("")?;
        let specific_annotations = list_most_specific(&photo.annotations);
        if photo.annotations.is_empty() {
            output.print_line(if store.features().list_descriptor_ids(picture)?.is_empty() {
                "not described yet"
            } else {
                "no annotations"
            })?;
        } else {
            print_annotations(output, &specific_annotations)?;
        }
        if !photo.rejected.is_empty() {
            output.print_line(format!("you rejected: {}", photo.rejected.join(", ")))?;
        }
        for FaceDetails { rect, person_id, name, suggested_name, video_offset_seconds, .. } in &photo.faces {
            let person = name.clone().or(person_id.map(|id| format!("person {id}"))).unwrap_or("unknown".into());
            let suggestion = suggested_name.as_ref().map_or(String::new(), |name| format!(", perhaps {name}"));
            let (centre, offset) = (super::people::format_centre(*rect), format_offset(*video_offset_seconds));
            output.print_line(format!("face at {centre}: {person}{suggestion}{offset}"))?;
        }
        for (name, value) in &photo.attributes {
            let number = value.as_f64().map(|number| ((number * 1e6).round() / 1e6).to_string());
            output.print_line(format!("{name}: {}", number.as_deref().or(value.as_str()).unwrap_or_default()))?;
        }
        if !photo.text_lines.is_empty() {
            output.print_line("")?;
            photo.text_lines.iter().try_for_each(|line| output.print_line(format!("> {line}")))?;
        }
        print_block_grids(output, &specific_annotations)
    }
}

fn format_offset(seconds: Option<f64>) -> String {
    seconds.map_or(String::new(), |seconds| format!(" (at {})", format_video_time(seconds)))
}

/// Omits the ancestors of other annotations, unless the user has labelled them.
fn list_most_specific(annotations: &[Annotation]) -> Vec<&Annotation> {
    let ancestors: HashSet<_> = annotations.iter().flat_map(|annotation| &annotation.ancestors).collect();
    let (inner, leaves): (Vec<_>, Vec<_>) =
        annotations.iter().partition(|annotation| ancestors.contains(&annotation.concept));
    let is_labelled = |annotation: &&Annotation| annotation.source == "user" && !annotation.implied;
    leaves.into_iter().chain(inner.into_iter().filter(is_labelled)).collect()
}

/// Ancestors have a column of their own, since a name may end in brackets too.
fn print_annotations(output: &mut Output, annotations: &[&Annotation]) -> Result<()> {
    output.print_row(&[&"concept", &"ancestors", &"confidence", &"source", &"experts (weight × score)"])?;
    for Annotation { concept, ancestors, confidence, source, experts, video_offset_seconds, .. } in annotations {
        let experts: Vec<_> =
            experts.iter().map(|score| format!("{} {:.2} × {:.1}", score.expert, score.weight, score.score)).collect();
        let ancestors = if ancestors.is_empty() { String::new() } else { format!("({})", ancestors.join(", ")) };
        output.print_row(&[
            concept,
            &ancestors,
            &format!("{confidence:.2}{}", format_offset(*video_offset_seconds)),
            source,
            &experts.join(", "),
        ])?;
    }
    Ok(())
}

#[derive(Serialize)]
struct PhotoExplanation {
    path: String,
    concept: String,
    #[serde(flatten)]
    explanation: Explanation,
}

fn print_explanation(output: &mut Output, result: &PhotoExplanation) -> Result<()> {
    if output.json {
        return output.print_object(result);
    }
    let PhotoExplanation { path, concept, explanation } = result;
    output.print_line(path)?;
    let outcome = if explanation.annotated { "annotated" } else { "not annotated" };
    output.print_line(format!(
        "{concept}: {outcome}, as {}{}",
        explanation.decision,
        format_offset(explanation.video_offset_seconds)
    ))?;
    output.print_line("")?;
    for (name, value) in [("fused score", explanation.fused_score), ("confidence", explanation.confidence)] {
        value.map_or(Ok(()), |value| output.print_row(&[&name, &format!("{value:.2}")]))?;
    }
    if explanation.experts.is_empty() {
        return Ok(());
    }
    output.print_line("")?;
    output.print_list(&explanation.experts, &["expert", "weight", "score", "reason"], |expert| {
        let (weight, score) = (format!("{:.2}", expert.weight), format_decimals(expert.score, 2));
        vec![expert.expert.clone(), weight, score, expert.reason.clone().unwrap_or_default()]
    })
}

/// Where in the photo each concept is, five grids abreast.
fn print_block_grids(output: &mut Output, annotations: &[&Annotation]) -> Result<()> {
    let located: Vec<_> = annotations.iter().filter(|annotation| !annotation.blocks.is_empty()).collect();
    for grids in located.chunks(5) {
        output.print_line("")?;
        output.print_cells(grids.iter().map(|annotation| &annotation.concept))?;
        for row in 0..GRID {
            output.print_cells(grids.iter().map(|annotation| {
                let blocks = (row * GRID..(row + 1) * GRID).map(|block| annotation.blocks.contains(&(block as u8)));
                blocks.map(|matches| if matches { "█ " } else { "· " }).collect::<String>()
            }))?;
        }
    }
    Ok(())
}
