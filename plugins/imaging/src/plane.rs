//! A rectangle of pixels.

use std::ops::Range;

use photogloss_sdk::Photo;

/// Row by row, and at least 1 × 1.
#[derive(Clone)]
pub struct Plane<T> {
    pub width: usize,
    pub height: usize,
    pub values: Vec<T>,
}

impl Plane<[u8; 3]> {
    pub fn of(photo: &Photo) -> Self {
        Self { width: photo.width, height: photo.height, values: photo.pixels.to_vec() }
    }
}

impl<T: Copy> Plane<T> {
    /// `extend` appends the row that it is given the number of.
    pub fn from_rows(width: usize, height: usize, mut extend: impl FnMut(usize, &mut Vec<T>)) -> Self {
        let mut values = Vec::with_capacity(width * height);
        (0..height).for_each(|y| extend(y, &mut values));
        Self { width, height, values }
    }

    pub fn from_fn(width: usize, height: usize, value_at: impl Fn(usize, usize) -> T) -> Self {
        Self::from_rows(width, height, |y, values| values.extend((0..width).map(|x| value_at(x, y))))
    }

    pub fn at(&self, x: usize, y: usize) -> T {
        self.values[y * self.width + x]
    }

    pub fn row(&self, y: usize) -> &[T] {
        &self.values[y * self.width..][..self.width]
    }

    pub fn map<U>(&self, convert: impl Fn(T) -> U) -> Plane<U> {
        Plane { width: self.width, height: self.height, values: self.values.iter().map(|&it| convert(it)).collect() }
    }

    pub fn crop(&self, columns: Range<usize>, rows: Range<usize>) -> Self {
        Self::from_rows(columns.len(), rows.len(), |y, values| {
            values.extend_from_slice(&self.row(rows.start + y)[columns.clone()]);
        })
    }

    /// The cells of an even grid, row by row. Cells of a tiny plane share pixels, so that none is empty.
    pub fn cells(&self, across: usize, down: usize) -> impl Iterator<Item = Self> {
        let span = |index: usize, count: usize, length: usize| {
            let start = index * length / count;
            start..((index + 1) * length / count).max(start + 1)
        };
        (0..across * down)
            .map(move |cell| self.crop(span(cell % across, across, self.width), span(cell / across, down, self.height)))
    }

    /// With the edge pixels repeated `margin` times on each side.
    pub fn padded(&self, margin: usize) -> Self {
        Self::from_rows(self.width + 2 * margin, self.height + 2 * margin, |y, values| {
            let row = self.row(y.saturating_sub(margin).min(self.height - 1));
            values.extend(std::iter::repeat_n(row[0], margin));
            values.extend_from_slice(row);
            values.extend(std::iter::repeat_n(row[self.width - 1], margin));
        })
    }

    /// Calls `visit` with each pixel and the one `right` and `down` of it, where there is one.
    pub fn for_each_pair(&self, right: isize, down: usize, mut visit: impl FnMut(T, T)) {
        let skip = right.unsigned_abs().min(self.width);
        let (first, second) = if right < 0 { (skip, 0) } else { (0, skip) };
        for y in down..self.height {
            self.row(y - down)[first..].iter().zip(&self.row(y)[second..]).for_each(|(&a, &b)| visit(a, b));
        }
    }
}
