//! The (1+1) Pareto Archived Evolution Strategy (Knowles and Corne, 1999). Every objective is minimised.

use std::cmp::Ordering;

use fastrand::Rng;

/// The number of grid intervals in each objective's range.
const DIVISION_COUNT: f32 = 8.0;

#[derive(Clone, Debug)]
pub struct Solution {
    pub variables: Vec<f32>,
    pub objectives: Vec<f32>,
}

pub struct Paes {
    pub iteration_count: usize,
    pub archive_size: usize,
    pub seed: u64,
}

impl Paes {
    /// Returns the final archive: mutually non-dominated solutions, distributed along the Pareto front.
    pub fn run(
        &self,
        initial_variables: Vec<f32>,
        mutate: impl Fn(&mut [f32], &mut Rng),
        evaluate: impl Fn(&[f32]) -> Vec<f32>,
    ) -> Vec<Solution> {
        let mut random = Rng::with_seed(self.seed);
        let mut current = Solution { objectives: evaluate(&initial_variables), variables: initial_variables };
        let mut archive = vec![current.clone()];
        for _ in 0..self.iteration_count {
            let mut variables = current.variables.clone();
            mutate(&mut variables, &mut random);
            let candidate = Solution { objectives: evaluate(&variables), variables };
            if weakly_dominates(&current, &candidate)
                || archive.iter().any(|member| weakly_dominates(member, &candidate))
            {
                continue;
            }
            archive.retain(|member| !weakly_dominates(&candidate, member));
            let grid = Grid::new(&archive, &candidate);
            let neighbour_count = grid.count_neighbours(&candidate);
            let is_accepted =
                weakly_dominates(&candidate, &current) || neighbour_count < grid.count_neighbours(&current);
            if archive.len() < self.archive_size {
                archive.push(candidate.clone());
            } else if let Some(index) = grid.find_more_crowded_member(neighbour_count) {
                archive[index] = candidate.clone();
            }
            if is_accepted {
                current = candidate;
            }
        }
        archive
    }
}

/// Whether no objective of `a` is greater than that of `b`.
fn weakly_dominates(a: &Solution, b: &Solution) -> bool {
    a.objectives.iter().zip(&b.objectives).all(|(a, b)| a.partial_cmp(b) != Some(Ordering::Greater))
}

/// The adaptive grid over the current archive. Cell coordinates are hashed, as there may be dozens of objectives.
struct Grid {
    ranges: Vec<(f32, f32)>,
    /// The cell hash of each archive member.
    cells: Vec<u64>,
}

impl Grid {
    fn new(archive: &[Solution], candidate: &Solution) -> Self {
        let mut ranges: Vec<(f32, f32)> = candidate.objectives.iter().map(|&value| (value, value)).collect();
        for member in archive {
            ranges
                .iter_mut()
                .zip(&member.objectives)
                .for_each(|(range, &value)| *range = (range.0.min(value), range.1.max(value)));
        }
        let mut grid = Self { ranges, cells: Vec::new() };
        grid.cells = archive.iter().map(|member| grid.hash_cell(member)).collect();
        grid
    }

    fn hash_cell(&self, solution: &Solution) -> u64 {
        solution.objectives.iter().zip(&self.ranges).fold(0, |cell: u64, (value, (low, high))| {
            let coordinate = ((value - low) / (high - low) * DIVISION_COUNT).min(DIVISION_COUNT - 1.0) as u8;
            cell.wrapping_mul(0x100_0000_01b3).wrapping_add(coordinate.into())
        })
    }

    fn count_members(&self, cell: u64) -> usize {
        self.cells.iter().filter(|&&other| other == cell).count()
    }

    fn count_neighbours(&self, solution: &Solution) -> usize {
        self.count_members(self.hash_cell(solution))
    }

    /// The index of a member of the most populated cell, if that has more than `neighbour_count` members.
    fn find_more_crowded_member(&self, neighbour_count: usize) -> Option<usize> {
        let populations = self.cells.iter().map(|&cell| self.count_members(cell)).enumerate();
        populations
            .rev()
            .max_by_key(|&(_, population)| population)
            .filter(|&(_, population)| population > neighbour_count)
            .map(|(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The length of the longest interval of `0..=end` that contains none of `values`.
    fn find_max_gap(values: impl Iterator<Item = f32>, end: f32) -> f32 {
        let mut values: Vec<f32> = values.chain([0.0, end]).collect();
        values.sort_by(f32::total_cmp);
        values.windows(2).map(|pair| pair[1] - pair[0]).fold(0.0, f32::max)
    }

    #[test]
    fn archive_covers_the_schaffer_front() {
        let paes = Paes { iteration_count: 5000, archive_size: 50, seed: 1 };
        let mutate = |x: &mut [f32], random: &mut Rng| x[0] += random.f32() - 0.5;
        let front = paes.run(vec![-8.0], mutate, |x| vec![x[0].powi(2), (x[0] - 2.0).powi(2)]);
        assert_eq!(front.len(), 50);
        assert!(front.iter().all(|solution| (-0.03..=2.03).contains(&solution.variables[0])));
        assert!(find_max_gap(front.iter().map(|solution| solution.variables[0]), 2.0) < 0.3);
    }

    #[test]
    fn archive_covers_the_zdt1_front() {
        let mutate = |x: &mut [f32], random: &mut Rng| {
            let variable = &mut x[random.usize(..30)];
            *variable = (*variable + random.f32() - 0.5).clamp(0.0, 1.0);
        };
        let zdt1 = |x: &[f32]| {
            let g = 1.0 + 9.0 * x[1..].iter().sum::<f32>() / 29.0;
            vec![x[0], g * (1.0 - (x[0] / g).sqrt())]
        };
        let front = Paes { iteration_count: 60_000, archive_size: 60, seed: 1 }.run(vec![0.5; 30], mutate, zdt1);
        assert!(front.iter().all(|solution| solution.objectives[1] - (1.0 - solution.objectives[0].sqrt()) < 0.02));
        assert!(find_max_gap(front.iter().map(|solution| solution.objectives[0]), 1.0) < 0.15);
    }
}
