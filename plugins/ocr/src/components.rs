//! Finds the connected areas of a probability map that exceed a threshold.

use crate::geometry::Vector;

pub struct Component {
    /// The corners of its horizontal runs of pixels.
    pub outline: Vec<Vector>,
    pub mean_probability: f32,
}

/// Pixels that touch at a corner are connected. The components are in the order of their first pixels.
pub fn find_components(mut probabilities: Vec<f32>, width: usize, threshold: f32) -> Vec<Component> {
    let (height, mut components) = (probabilities.len() / width, Vec::new());
    for index in 0..probabilities.len() {
        if probabilities[index] > threshold {
            components.push(erase_component(&mut probabilities, [width, height], threshold, index));
        }
    }
    components
}

/// A scanline flood fill from the pixel at `index`.
fn erase_component(probabilities: &mut [f32], [width, height]: [usize; 2], threshold: f32, index: usize) -> Component {
    let (mut outline, mut sum, mut pixel_count) = (Vec::new(), 0.0, 0);
    let mut seeds = vec![[index % width, index / width]];
    while let Some([x, y]) = seeds.pop() {
        let row = &mut probabilities[y * width..][..width];
        let count_run = |values: &mut dyn Iterator<Item = &f32>| values.take_while(|&&value| value > threshold).count();
        let right = x + count_run(&mut row[x..].iter());
        if right == x {
            continue;
        }
        let left = x - count_run(&mut row[..x].iter().rev());
        sum += row[left..right].iter().sum::<f32>();
        pixel_count += right - left;
        row[left..right].fill(0.0);
        outline.extend([[left, y], [right, y], [left, y + 1], [right, y + 1]].map(|point| point.map(|n| n as f32)));
        for y in [y.wrapping_sub(1), y + 1].into_iter().filter(|&y| y < height) {
            let neighbours = left.saturating_sub(1)..(right + 1).min(width);
            seeds.extend(neighbours.filter(|x| probabilities[y * width + x] > threshold).map(|x| [x, y]));
        }
    }
    Component { outline, mean_probability: sum / pixel_count as f32 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concave_and_diagonal_areas_are_connected_and_rows_do_not_wrap() {
        let rows = ["9090006", "9090060", "9990000", "0000108"];
        let map = rows.concat().bytes().map(|digit| f32::from(digit - b'0')).collect();
        let components = find_components(map, 7, 2.0);
        let means: Vec<_> = components.iter().map(|component| component.mean_probability).collect();
        assert_eq!(means, [9.0, 6.0, 8.0]);
        assert_eq!(components[2].outline, [[6.0, 3.0], [7.0, 3.0], [6.0, 4.0], [7.0, 4.0]]);
    }
}
