//! Runs an ONNX model with `rten`, on one thread, because the host starts a worker process for each core.

use std::path::Path;
use std::sync::Arc;

use photogloss_sdk::Result;
use rten::{Dimension, LoadError, Model, NodeId, RunOptions, ThreadPool, ValueView};
use rten_tensor::Layout;

/// Values in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// A model with one `float32` input.
pub struct Network {
    model: Model,
    thread_pool: Arc<ThreadPool>,
}

impl Network {
    /// Loads an `.onnx` file, and any external data files that it names.
    pub fn load_file(path: &Path) -> Result<Self> {
        Self::load_with(|| Model::load_file(path))
    }

    pub fn load_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::load_with(|| Model::load(bytes))
    }

    fn load_with(load_model: impl FnOnce() -> std::result::Result<Model, LoadError> + Send) -> Result<Self> {
        let thread_pool = Arc::new(ThreadPool::with_num_threads(1));
        let network = Self { model: thread_pool.run(load_model)?, thread_pool };
        match network.get_node_names(network.model.input_ids()) {
            names if names.len() == 1 => Ok(network),
            names => Err(format!("the model has the inputs {names:?}; expected exactly one").into()),
        }
    }

    pub fn get_output_names(&self) -> Vec<&str> {
        self.get_node_names(self.model.output_ids())
    }

    /// Returns one tensor for each of `output_names`.
    pub fn run(&self, input: &Tensor, output_names: &[&str]) -> Result<Vec<Tensor>> {
        self.validate_input_shape(&input.shape)?;
        let output_ids = output_names.iter().map(|name| self.find_output(name)).collect::<Result<Vec<_>>>()?;
        let inputs = vec![(self.model.input_ids()[0], ValueView::from_shape(&input.shape[..], &input.values)?.into())];
        let options = RunOptions::default().with_thread_pool(Some(self.thread_pool.clone()));
        let outputs = self.model.run(inputs, &output_ids, Some(options))?;
        let convert_output = |(output, name): (rten::Value, _)| {
            let data_type = output.dtype();
            let tensor: rten_tensor::Tensor<f32> =
                output.try_into().map_err(|_| format!("output {name:?} has type {data_type}; expected float32"))?;
            Ok(Tensor { shape: tensor.shape().to_vec(), values: tensor.into_data() })
        };
        outputs.into_iter().zip(output_names).map(convert_output).collect()
    }

    fn get_node_names(&self, ids: &[NodeId]) -> Vec<&str> {
        ids.iter().map(|&id| self.model.node_info(id).and_then(|node| node.name()).unwrap_or_default()).collect()
    }

    fn find_output(&self, name: &str) -> Result<NodeId> {
        let names = self.get_output_names();
        let index = names.iter().position(|&output_name| output_name == name);
        let index = index.ok_or_else(|| format!("the model has no output {name:?}; its outputs are {names:?}"))?;
        Ok(self.model.output_ids()[index])
    }

    /// `rten` checks this too, but its message names only one dimension.
    fn validate_input_shape(&self, shape: &[usize]) -> Result<()> {
        let Some(expected_shape) = self.model.input_shape(0) else { return Ok(()) };
        let is_compatible = |(dimension, size): (&Dimension, &usize)| match dimension {
            Dimension::Fixed(expected_size) => expected_size == size,
            Dimension::Symbolic(_) => true,
        };
        if expected_shape.len() == shape.len() && expected_shape.iter().zip(shape).all(is_compatible) {
            return Ok(());
        }
        Err(format!("the input has shape {shape:?}; the model expects {expected_shape:?}").into())
    }
}
