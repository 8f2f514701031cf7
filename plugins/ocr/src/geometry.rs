//! Rotated rectangles, in pixels from an image's top left corner.

use photogloss_sdk::Rect;

pub type Vector = [f32; 2];

pub fn compute_dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1]
}

/// Rotates clockwise by a right angle, from along a line of text to below it.
pub fn compute_normal([x, y]: Vector) -> Vector {
    [-y, x]
}

/// Returns the horizontal direction for a vector of length 0.
pub fn normalize_vector([x, y]: Vector) -> Vector {
    let length = x.hypot(y);
    if length > 0.0 { [x / length, y / length] } else { [1.0, 0.0] }
}

#[derive(Clone, Copy, Debug)]
pub struct LineBox {
    pub centre: Vector,
    /// The unit vector along `length`.
    pub direction: Vector,
    pub length: f32,
    pub thickness: f32,
}

impl LineBox {
    /// Returns the box of least area around `points`, with `length` as its longer side.
    pub fn enclose_points(points: Vec<Vector>) -> Option<Self> {
        let hull = compute_convex_hull(points);
        let directions = hull.windows(2).map(|edge| normalize_vector([0, 1].map(|axis| edge[1][axis] - edge[0][axis])));
        let boxes = directions.map(|direction| Self::enclose_along(&hull, direction));
        let smallest = boxes.min_by(|a, b| (a.length * a.thickness).total_cmp(&(b.length * b.thickness)))?;
        Some(if smallest.length < smallest.thickness { smallest.rotate_quarter() } else { smallest })
    }

    pub fn enclose_along(points: &[Vector], direction: Vector) -> Self {
        let normal = compute_normal(direction);
        let [[left, right], [top, bottom]] = [direction, normal].map(|axis| project_points(points, axis));
        let centre = [0, 1].map(|axis| (direction[axis] * (left + right) + normal[axis] * (top + bottom)) / 2.0);
        Self { centre, direction, length: right - left, thickness: bottom - top }
    }

    /// Returns the same area, to be read along its other side.
    pub fn rotate_quarter(self) -> Self {
        Self { direction: compute_normal(self.direction), length: self.thickness, thickness: self.length, ..self }
    }

    /// Returns the same area, to be read from its other end.
    pub fn reverse(self) -> Self {
        Self { direction: self.direction.map(|value| -value), ..self }
    }

    /// Scales the two axes by nearly equal factors, so the angle is kept.
    pub fn scale(self, factors: Vector) -> Self {
        let [length_factor, thickness_factor] =
            [self.direction, compute_normal(self.direction)].map(|[x, y]| (x * factors[0]).hypot(y * factors[1]));
        Self {
            centre: [0, 1].map(|axis| self.centre[axis] * factors[axis]),
            direction: normalize_vector([0, 1].map(|axis| self.direction[axis] * factors[axis])),
            length: self.length * length_factor,
            thickness: self.thickness * thickness_factor,
        }
    }

    /// `along` and `across` are from -0.5 to 0.5 inside the box.
    pub fn locate_point(&self, along: f32, across: f32) -> Vector {
        let normal = compute_normal(self.direction);
        [0, 1].map(|axis| {
            self.centre[axis] + self.direction[axis] * along * self.length + normal[axis] * across * self.thickness
        })
    }

    pub fn contains_point(&self, point: Vector) -> bool {
        let offset = [0, 1].map(|axis| point[axis] - self.centre[axis]);
        compute_dot(offset, self.direction).abs() <= self.length / 2.0
            && compute_dot(offset, compute_normal(self.direction)).abs() <= self.thickness / 2.0
    }

    /// Returns the interval that the box covers along the unit vector `axis`.
    pub fn project(&self, axis: Vector) -> [f32; 2] {
        let corners = [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
        project_points(&corners.map(|[along, across]| self.locate_point(along, across)), axis)
    }

    /// Returns the bounding box in fractions of an image of `width` and `height`, or `None` if it lies outside.
    pub fn compute_rect(&self, [width, height]: Vector) -> Option<Rect> {
        let ([left, right], [top, bottom]) = (self.project([1.0 / width, 0.0]), self.project([0.0, 1.0 / height]));
        Rect { x: left, y: top, width: right - left, height: bottom - top }.clip()
    }
}

fn project_points(points: &[Vector], axis: Vector) -> [f32; 2] {
    let positions = points.iter().map(|&point| compute_dot(point, axis));
    positions.fold([f32::MAX, f32::MIN], |[start, end], position| [start.min(position), end.max(position)])
}

/// Andrew's monotone chain. The first vertex is repeated at the end.
fn compute_convex_hull(mut points: Vec<Vector>) -> Vec<Vector> {
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    let mut hull: Vec<Vector> = Vec::new();
    for _ in 0..2 {
        hull.pop();
        let start = hull.len();
        for &point in &points {
            while let [.., a, b] = hull[start..]
                && (b[0] - a[0]) * (point[1] - a[1]) <= (b[1] - a[1]) * (point[0] - a[0])
            {
                hull.pop();
            }
            hull.push(point);
        }
        points.reverse();
    }
    hull
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enclosing_box_recovers_a_rectangle_at_any_angle() {
        let mut random = fastrand::Rng::with_seed(1);
        for degrees in (0..360).step_by(15) {
            let (sine, cosine) = (degrees as f32).to_radians().sin_cos();
            let expected = LineBox { centre: [300.0, 200.0], direction: [cosine, sine], length: 90.0, thickness: 12.0 };
            let mut offsets = vec![[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]];
            offsets.extend((0..50).map(|_| [random.f32() - 0.5, random.f32() - 0.5]));
            let points = offsets.into_iter().map(|[along, across]| expected.locate_point(along, across)).collect();
            let actual = LineBox::enclose_points(points).unwrap();
            let errors =
                [actual.length - 90.0, actual.thickness - 12.0, actual.centre[0] - 300.0, actual.centre[1] - 200.0];
            assert!(errors.iter().all(|error| error.abs() < 0.01), "{actual:?}");
            assert!(compute_dot(actual.direction, expected.direction).abs() > 0.9999);
        }
    }
}
