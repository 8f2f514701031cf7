//! Orders lines by a recursive XY-cut, in the frame in which most of the text is upright.
//!
//! Columns of prose are read one after the other. A table, such as a receipt's items and prices, is read by rows.

use crate::geometry::{compute_dot, compute_normal, normalize_vector};
use crate::recognition::Line;

/// A column of prose has at least this many lines, and most of them have this many characters and fill its width.
const MIN_COLUMN_LINE_COUNT: usize = 3;
const MIN_PROSE_LENGTH: usize = 20;
const MIN_PROSE_FILL: f32 = 0.7;
/// The boxes of successive rows often overlap, so only this central share of a line's thickness counts.
const ROW_CORE_SHARE: f32 = 0.5;

const HORIZONTAL: usize = 0;
const VERTICAL: usize = 1;

struct Item {
    line: Line,
    /// The start and the end along each axis.
    intervals: [[f32; 2]; 2],
}

pub fn sort_lines(lines: Vec<Line>) -> Vec<Line> {
    let sum_directions = |axis: usize, is_counted: &dyn Fn(&&Line) -> bool| -> f32 {
        lines.iter().filter(is_counted).map(|line| line.line_box.direction[axis] * line.text.len() as f32).sum()
    };
    // The second mean leaves out lines at another angle, such as a note in the margin.
    let mean = normalize_vector([0, 1].map(|axis| sum_directions(axis, &|_| true)));
    let is_aligned = |line: &&Line| compute_dot(line.line_box.direction, mean) > 0.8;
    let direction = normalize_vector([0, 1].map(|axis| sum_directions(axis, &is_aligned)));
    let create_item = |line: Line| {
        let centre = compute_dot(line.line_box.centre, compute_normal(direction));
        let radius = line.line_box.thickness * ROW_CORE_SHARE / 2.0;
        Item { intervals: [line.line_box.project(direction), [centre - radius, centre + radius]], line }
    };
    let mut items: Vec<_> = lines.into_iter().map(create_item).collect();
    sort_block(&mut items);
    items.into_iter().map(|item| item.line).collect()
}

fn sort_block(items: &mut [Item]) {
    let column_gaps = sort_and_list_gaps(items, HORIZONTAL);
    let first_gutter = column_gaps.iter().enumerate().find(|&(order, &(index, _))| {
        let end = column_gaps.get(order + 1).map_or(items.len(), |gap| gap.0);
        is_prose(&items[..index]) && is_prose(&items[index..end])
    });
    let split_index = first_gutter.map(|(_, gap)| gap.0).or_else(|| {
        sort_and_list_gaps(items, VERTICAL).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|gap| gap.0)
    });
    match split_index {
        Some(index) => {
            let (first, second) = items.split_at_mut(index);
            sort_block(first);
            sort_block(second);
        }
        None => sort_rows(items),
    }
}

/// Orders items that are sorted from the top and that no gap divides. A row is what overlaps its first item.
fn sort_rows(mut items: &mut [Item]) {
    while let Some(first) = items.first() {
        let bottom = first.intervals[VERTICAL][1];
        let count = items.partition_point(|item| item.intervals[VERTICAL][0] <= bottom).max(1);
        let (row, rest) = items.split_at_mut(count);
        sort_and_list_gaps(row, HORIZONTAL);
        items = rest;
    }
}

/// Sorts along `axis`. Returns the index of the item after each gap that no item covers, with the gap's width.
fn sort_and_list_gaps(items: &mut [Item], axis: usize) -> Vec<(usize, f32)> {
    items.sort_by(|a, b| a.intervals[axis][0].total_cmp(&b.intervals[axis][0]));
    let (mut gaps, mut covered_end) = (Vec::new(), f32::MIN);
    for (index, [start, end]) in items.iter().map(|item| item.intervals[axis]).enumerate() {
        if index > 0 && start > covered_end {
            gaps.push((index, start - covered_end));
        }
        covered_end = covered_end.max(end);
    }
    gaps
}

fn is_prose(items: &[Item]) -> bool {
    let width = items.iter().map(|item| item.line.line_box.length).fold(0.0, f32::max);
    let is_full = |Item { line, .. }: &&Item| {
        // Counting bytes gives a Chinese character the weight of three letters.
        line.text.len() >= MIN_PROSE_LENGTH && line.line_box.length >= MIN_PROSE_FILL * width
    };
    items.len() >= MIN_COLUMN_LINE_COUNT && 2 * items.iter().filter(is_full).count() > items.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::LineBox;

    /// `layout` has each line's left edge, row and character count, in the expected order.
    fn check_order(layout: &[(f32, f32, usize)]) {
        let mut random = fastrand::Rng::with_seed(1);
        for degrees in [0.0_f32, 7.0, 90.0, 180.0, 250.0] {
            let (sine, cosine) = degrees.to_radians().sin_cos();
            let page = LineBox { centre: [0.0; 2], direction: [cosine, sine], length: 1.0, thickness: 1.0 };
            let create_line = |(index, &(left, row, count)): (usize, &(f32, f32, usize))| {
                let length = 10.0 * count as f32;
                let centre = page.locate_point(left + length / 2.0, 20.0 * row + random.f32());
                let line_box = LineBox { centre, length, thickness: 22.0, ..page };
                Line { text: format!("{index:0count$}"), confidence: 1.0, line_box }
            };
            let mut lines: Vec<_> = layout.iter().enumerate().map(create_line).collect();
            random.shuffle(&mut lines);
            let indices: Vec<usize> = sort_lines(lines).iter().map(|line| line.text.parse().unwrap()).collect();
            assert!(indices.iter().copied().eq(0..layout.len()), "{indices:?} at {degrees} degrees");
        }
    }

    #[test]
    fn receipt_is_read_by_rows() {
        check_order(&(0..6).flat_map(|row| [(0.0, row as f32, 24), (300.0, row as f32, 5)]).collect::<Vec<_>>());
    }

    #[test]
    fn article_is_read_by_columns_between_its_title_and_footer() {
        let body = [0.0, 330.0, 660.0].into_iter().flat_map(|left| (2..8).map(move |row| (left, row as f32, 30)));
        check_order(&[(100.0, 0.0, 70)].into_iter().chain(body).chain([(200.0, 10.0, 50)]).collect::<Vec<_>>());
    }
}
