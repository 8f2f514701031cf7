//! Charts as inline SVG. The report's style sheet colours series `s0` to `s3`.

use photogloss_media::escape_xml;

pub struct Series {
    pub name: String,
    pub values: Vec<f32>,
}

/// Plots each series against 1, 2, 3 …, with the y axis from `min` to `max`.
pub fn render_line_chart(title: &str, series: &[Series], (min, max): (f32, f32)) -> String {
    let (min, max) = ((min * 20.0).floor() / 20.0, (max * 20.0 + 0.01).ceil() / 20.0);
    let point_count = series.iter().map(|series| series.values.len()).max().unwrap_or(0).max(2);
    let x = |index: usize| 48.0 + 400.0 * index as f32 / (point_count - 1) as f32;
    let y = |value: f32| 250.0 - 235.0 * (value - min) / (max - min);
    let mut svg = String::new();
    for value in (0..=5).map(|step| min + (max - min) * step as f32 / 5.0) {
        let y = y(value);
        svg += &format!(
            r#"<path class="grid" d="M48 {y:.1}H448"/><text x="42" y="{:.1}" text-anchor="end">{value:.2}</text>"#,
            y + 4.0
        );
    }
    for index in (0..point_count).filter(|index| point_count <= 12 || *index == 0 || (index + 1) % 5 == 0) {
        svg += &format!(r#"<text x="{:.1}" y="268" text-anchor="middle">{}</text>"#, x(index), index + 1);
    }
    svg += r#"<text x="248" y="286" text-anchor="middle">experts</text>"#;
    for (series_index, series) in series.iter().enumerate() {
        let points =
            series.values.iter().enumerate().map(|(index, &value)| format!("{:.1},{:.1} ", x(index), y(value)));
        svg += &format!(r#"<polyline class="s{series_index}" points="{}"/>"#, points.collect::<String>());
    }
    render_figure(title, series, &svg, (460, 292))
}

/// For each label, a bar from each series. Values are from 0 to 1.
pub fn render_bar_chart(title: &str, labels: &[String], series: &[Series]) -> String {
    let pitch = 6 * series.len() + 9;
    let height = pitch * labels.len();
    let mut svg = String::new();
    for tenth in 0..=10 {
        let x = 170 + 76 * tenth;
        svg += &format!(
            r#"<path class="grid" d="M{x} 0V{height}"/><text x="{x}" y="{}" text-anchor="middle">{:.1}</text>"#,
            height + 16,
            tenth as f32 / 10.0
        );
    }
    for (row, label) in labels.iter().enumerate() {
        let truncated_label: String = label.chars().take(24).collect();
        svg += &format!(
            r#"<text x="162" y="{}" text-anchor="end">{}</text>"#,
            pitch * row + pitch / 2 + 4,
            escape_xml(&truncated_label)
        );
        for (series_index, series) in series.iter().enumerate() {
            let (top, width) = (pitch * row + 6 * series_index + 4, 760.0 * series.values[row]);
            svg += &format!(r#"<rect class="s{series_index}" x="170" y="{top}" width="{width:.1}" height="5"/>"#);
        }
    }
    render_figure(title, series, &svg, (950, height + 22))
}

fn render_figure(title: &str, series: &[Series], svg: &str, (width, height): (usize, usize)) -> String {
    let render_key = |(series_index, series): (usize, &Series)| {
        format!(r#" <span class="key s{series_index}">{}</span>"#, escape_xml(&series.name))
    };
    let (title, keys) = (escape_xml(title), series.iter().enumerate().map(render_key).collect::<String>());
    format!(
        r#"<figure><figcaption><b>{title}</b>{keys}</figcaption><svg role="img" aria-label="{title}" viewBox="0 0 {width} {height}">{svg}</svg></figure>"#
    )
}
