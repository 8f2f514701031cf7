//! Computes the rows of each layer on demand, and releases them once their last reader has passed.

use photogloss_sdk::Result;

use super::layer::{INPUT_CHANNEL_COUNT, Layer, Operation};
use super::tensor::{RowPool, Tensor};
use super::{dense, elementwise, spatial};

/// A layer computes rows of at least this many pixels at a time, which share one pass over its weights.
const MIN_STEP_PIXEL_COUNT: usize = 96;

/// Gets the index of an input row, and its pixels, which are zero until it sets them.
pub type FillRow<'a> = &'a dyn Fn(usize, &mut [[f32; INPUT_CHANNEL_COUNT]]);

/// Runs a network that `convert_onnx` wrote on an input of `size`, which is a height and a width. Returns the tensors
/// that no layer reads, in the layers' order.
pub fn run_network(network: &[u8], size: [usize; 2], fill_row: FillRow) -> Result<Vec<Tensor>> {
    let layers = Layer::parse_all(network);
    let mut tensors = vec![Tensor::new(size, INPUT_CHANNEL_COUNT, INPUT_CHANNEL_COUNT)];
    let mut reader_indices = vec![Vec::new(); layers.len() + 1];
    for (index, layer) in layers.iter().enumerate() {
        let output = layer.create_output(layer.get_input_ids().map(|id| &tensors[id]));
        tensors.push(output.ok_or_else(|| format!("the input size {size:?} does not suit layer {index}"))?);
        layer.get_input_ids().into_iter().for_each(|id| reader_indices[id].push(index));
    }
    let mut executor =
        Executor { layers: &layers, tensors, reader_indices: &reader_indices, fill_row, row_pool: RowPool::new() };
    let compute_output = |id| {
        executor.compute_rows(id, usize::MAX);
        id
    };
    let output_ids: Vec<_> =
        (0..=layers.len()).filter(|&id| reader_indices[id].is_empty()).map(compute_output).collect();
    Ok(output_ids.into_iter().map(|id| std::mem::take(&mut executor.tensors[id])).collect())
}

struct Executor<'a> {
    layers: &'a [Layer<'a>],
    /// Indexed by tensor id, as is `reader_indices`.
    tensors: Vec<Tensor>,
    reader_indices: &'a [Vec<usize>],
    fill_row: FillRow<'a>,
    row_pool: RowPool,
}

impl Executor<'_> {
    /// Computes tensor `id` at least up to the row `end`, or to its last.
    fn compute_rows(&mut self, id: usize, end: usize) {
        let Tensor { height, width, .. } = self.tensors[id];
        while self.tensors[id].count_computed_rows() < end.min(height) {
            let start = self.tensors[id].count_computed_rows();
            match id.checked_sub(1) {
                Some(index) => self.run_layer(index, start, MIN_STEP_PIXEL_COUNT.div_ceil(width).min(height - start)),
                None => self.read_input_row(start),
            }
        }
    }

    fn read_input_row(&mut self, y: usize) {
        let row = self.tensors[0].append_rows(1, &mut self.row_pool).remove(0);
        row.fill(0.0);
        (self.fill_row)(y, row.as_chunks_mut().0);
    }

    fn run_layer(&mut self, index: usize, start: usize, row_count: usize) {
        let layer = &self.layers[index];
        // The second input comes first, because a global average needs all rows of the other anyway.
        for (id, rows) in layer.get_input_ids().into_iter().zip(layer.get_input_rows(start + row_count - 1)).rev() {
            self.compute_rows(id, rows.end);
        }
        let (earlier, later) = self.tensors.split_at_mut(index + 1);
        let rows = later[0].append_rows(row_count, &mut self.row_pool);
        apply_layer(layer, layer.get_input_ids().map(|id| &earlier[id]), start, rows);
        for id in layer.get_input_ids() {
            let first_rows = self.reader_indices[id].iter().map(|&reader| self.find_first_required_row(id, reader));
            let end = first_rows.min().unwrap_or(0);
            self.tensors[id].release_rows_before(end, &mut self.row_pool);
        }
    }

    /// Returns the first row of tensor `id` that the layer at `reader_index` has yet to read.
    fn find_first_required_row(&self, id: usize, reader_index: usize) -> usize {
        let (layer, output) = (&self.layers[reader_index], &self.tensors[reader_index + 1]);
        match output.count_computed_rows() {
            count if count == output.height => usize::MAX,
            count => layer.get_input_rows(count)[usize::from(layer.get_input_ids()[1] == id)].start,
        }
    }
}

/// `rows` are those of the output from `start` on.
fn apply_layer(layer: &Layer, [first, second]: [&Tensor; 2], start: usize, rows: Vec<&mut [f32]>) {
    if layer.header.operation == Operation::Dense {
        return dense::convolve(layer, first, start, rows);
    }
    for (row, y) in rows.into_iter().zip(start..) {
        match layer.header.operation {
            Operation::Dense => unreachable!("`dense::convolve` takes all rows at once"),
            Operation::Depthwise => spatial::convolve_depthwise(layer, first, y, row),
            Operation::MaxPool => spatial::pool_maximum(layer, first, y, row),
            Operation::GlobalAverage => spatial::average_pixels(first, row),
            Operation::Upsample | Operation::DepthToSpace => spatial::enlarge_row(layer, first, y, row),
            Operation::Concat => spatial::concatenate_channels([first, second], y, row),
            Operation::Add => elementwise::add_values(first.get_row(y), second.get_row(y), row),
            Operation::Scale => elementwise::scale_channels(first.get_row(y), second.get_row(0), row),
            Operation::Gelu => elementwise::apply_gelu(first.get_row(y), row),
            Operation::Sigmoid => elementwise::apply_sigmoid(first.get_row(y), row),
            Operation::HardSigmoid => elementwise::apply_hard_sigmoid(layer.header.coefficients, first.get_row(y), row),
        }
    }
}
