//! Renders an evaluation as tables, and as a self-contained HTML page.

use clap::ValueEnum;
use photogloss_algorithms::swlf::Rule;
use photogloss_media::escape_xml;

use super::blocks::{NEIGHBOUR_COUNT, Precision};
use super::plot::Series;
use super::{Evaluation, EvaluationOptions, blocks, compute_mean, fusion, plot};
use crate::platform::text::format_count;

pub struct Table {
    pub title: String,
    /// The first is the header.
    pub rows: Vec<Vec<String>>,
}

fn create_table(title: impl Into<String>, header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Table {
    Table {
        title: title.into(),
        rows: std::iter::once(header.iter().map(ToString::to_string).collect()).chain(rows).collect(),
    }
}

fn format_number(value: f32) -> String {
    if value.is_nan() { String::new() } else { format!("{value:.3}") }
}

fn format_rule(rule: Rule) -> String {
    rule.as_str().into()
}

impl Evaluation {
    pub fn format_summary(&self) -> String {
        let (learning, test) = (format_count(self.learning_photos, "photo"), self.test_photos);
        let concepts = format_count(self.concepts, "concept");
        format!("{concepts}, learned from {learning} and tested on {test} others, with {}.", self.format_options())
    }

    fn format_options(&self) -> String {
        let EvaluationOptions { only, seed, example_blocks } = &self.options;
        let filters = only.iter().filter_map(ValueEnum::to_possible_value);
        let only: String = filters.map(|filter| format!(" --only {}", filter.get_name())).collect();
        format!(
            "--seed {seed} --example-blocks {example_blocks}{only}, learning.variant = {} and learning.as_published = {}",
            self.variant.as_str(),
            self.as_published
        )
    }

    pub fn create_tables(&self) -> Vec<Table> {
        self.fusion.iter().flat_map(create_fusion_tables).chain(create_block_tables(&self.blocks)).collect()
    }

    pub fn render_html(&self) -> String {
        let plots = self.fusion.as_ref().map(render_plots).unwrap_or_default();
        let tables: String = self
            .create_tables()
            .into_iter()
            .chain(self.fusion.iter().flat_map(create_selection_tables))
            .map(|table| table.render_html())
            .collect();
        format!(
            "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
             <title>photogloss evaluation</title><style>{}</style><h1>Evaluation</h1>\
             <p>{} Where a concept has few rejections, unlabelled photos count as negatives, so its figures are too low.</p>\
             {plots}{tables}</html>\n",
            include_str!("report.css"),
            self.format_summary(),
        )
    }
}

impl Table {
    fn render_html(&self) -> String {
        let render_row = |(index, cells): (usize, &Vec<String>)| {
            let tag = if index == 0 { "th" } else { "td" };
            format!(
                "<tr>{}</tr>\n",
                cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape_xml(cell))).collect::<String>()
            )
        };
        let rows: String = self.rows.iter().enumerate().map(render_row).collect();
        format!("<h2>{}</h2><div class=\"table\"><table>{rows}</table></div>\n", escape_xml(&self.title))
    }
}

/// Returns the shrunk variant and the three published ones, with the weighted rule.
fn list_main_methods(results: &fusion::Results) -> impl Iterator<Item = &fusion::Method> {
    results.methods.iter().take(4)
}

fn create_fusion_tables(results: &fusion::Results) -> [Table; 3] {
    let variants = results.methods.iter().map(|method| {
        vec![
            method.name.clone(),
            format_rule(method.rule),
            format!("{:.1}", method.experts),
            format_number(method.validation),
            format_number(method.test),
        ]
    });
    let experts = results.experts.iter().map(|fusion::ExpertResult { auc, method }| {
        vec![method.name.clone(), format_number(method.validation), format_number(method.test), format_number(*auc)]
    });
    let concepts = results.concepts.iter().enumerate().map(|(index, concept)| {
        std::iter::once(concept.clone())
            .chain(list_main_methods(results).map(|method| format_number(method.concepts[index].0)))
            .collect()
    });
    let header: Vec<&str> =
        std::iter::once("concept").chain(list_main_methods(results).map(|method| method.name.as_str())).collect();
    [
        create_table("MiAP of each variant and rule", &["variant", "rule", "experts", "validation", "test"], variants),
        create_table("MiAP of each expert alone, in order of AUC", &["expert", "validation", "test", "AUC"], experts),
        create_table("Test iAP of each concept", &header, concepts),
    ]
}

fn create_selection_tables(results: &fusion::Results) -> impl Iterator<Item = Table> {
    list_main_methods(results).map(|method| {
        let rows = results.concepts.iter().zip(&method.concepts).map(|(concept, (_, experts))| {
            let experts: Vec<String> = experts.iter().map(|(name, weight)| format!("{name} {weight:.2}")).collect();
            vec![concept.clone(), experts.join(", ")]
        });
        create_table(format!("Experts chosen by {}", method.name), &["concept", "experts and weights"], rows)
    })
}

fn render_plots(results: &fusion::Results) -> String {
    let all = results.curves.iter().flat_map(|curve| curve.validation.iter().chain(&curve.test));
    let bounds = all.fold((1.0_f32, 0.0_f32), |(min, max), &value| (min.min(value), max.max(value)));
    let render_curves = |title, values: fn(&fusion::Curve) -> &Vec<f32>| {
        let series =
            results.curves.iter().map(|curve| Series { name: format_rule(curve.rule), values: values(curve).clone() });
        plot::render_line_chart(title, &series.collect::<Vec<_>>(), bounds)
    };
    let iaps = list_main_methods(results).map(|method| Series {
        name: method.name.clone(),
        values: method.concepts.iter().map(|&(iap, _)| iap).collect(),
    });
    format!(
        "<h2>SWLF_FN: MiAP against the number of experts</h2><div class=\"pair\">{}{}</div>{}",
        render_curves("Validation", |curve| &curve.validation),
        render_curves("Test", |curve| &curve.test),
        plot::render_bar_chart("Test iAP", &results.concepts, &iaps.collect::<Vec<_>>()),
    )
}

fn create_block_tables(results: &[blocks::Results]) -> Vec<Table> {
    let Some(first) = results.first() else { return Vec::new() };
    let descriptors: Vec<&str> = first.descriptors.iter().map(String::as_str).collect();
    let create_table_with_mean = |title: String, columns: &[&str], values: &dyn Fn(&blocks::Results) -> Vec<f32>| {
        let values: Vec<Vec<f32>> = results.iter().map(values).collect();
        let means = (0..columns.len())
            .map(|column| compute_mean(values.iter().map(|row| row[column]).filter(|value| !value.is_nan())));
        let named = results
            .iter()
            .map(|result| result.concept.clone())
            .zip(values.clone())
            .chain([("(mean)".into(), means.collect())]);
        let rows = named.filter(|(_, values)| values.iter().any(|value| !value.is_nan()));
        let rows =
            rows.map(|(name, values)| std::iter::once(name).chain(values.into_iter().map(format_number)).collect());
        create_table(title, &[&["concept"], columns].concat(), rows)
    };
    let create_precision_table = |unit: &str, get_precision: fn(&Precision) -> Option<f32>| {
        let title = format!(
            "Precision of the {NEIGHBOUR_COUNT} nearest {unit}: the combined metrics, and each descriptor alone"
        );
        create_table_with_mean(title, &[&["contrast", "published"], &descriptors[..]].concat(), &|result| {
            let precisions = [&result.contrast.precision, &result.published.precision].into_iter().chain(&result.alone);
            precisions.map(|precision| get_precision(precision).unwrap_or(f32::NAN)).collect()
        })
    };
    let tables = [
        create_table_with_mean("Metric weights, contrast objective".into(), &descriptors, &|result| {
            result.contrast.weights.clone()
        }),
        create_table_with_mean("Metric weights, published objective".into(), &descriptors, &|result| {
            result.published.weights.clone()
        }),
        create_precision_table("blocks", |precision| precision.blocks),
        create_precision_table("photos", |precision| precision.photos),
    ];
    tables.into_iter().filter(|table| table.rows.len() > 1).collect()
}
