//! Converts random graphs, and compares the executor with ONNX's definitions written as plain loops.

use bytemuck::cast_slice;
use fastrand::Rng;
use rten_onnx::onnx::{AttributeProto, DataType, GraphProto, NodeProto, TensorProto, ValueInfoProto};

use super::{convert_onnx, run_network};

/// Values in the order of channel, row and column.
type Planes = Vec<Vec<Vec<f32>>>;

fn create_planes([channel_count, height, width]: [usize; 3], compute: impl Fn(usize, usize, usize) -> f32) -> Planes {
    let create_plane = |channel| (0..height).map(|y| (0..width).map(|x| compute(channel, y, x)).collect()).collect();
    (0..channel_count).map(create_plane).collect()
}

fn get_shape(planes: &Planes) -> [usize; 3] {
    [planes.len(), planes[0].len(), planes[0][0].len()]
}

fn create_graph() -> GraphProto {
    GraphProto { input: vec![ValueInfoProto { name: Some("input".into()), r#type: None }], ..Default::default() }
}

/// Builds a chain of nodes, and evaluates each as it is added.
struct GraphBuilder {
    random: Rng,
    graph: GraphProto,
    output_name: String,
    output: Planes,
}

impl GraphBuilder {
    fn add_node(&mut self, operator: &str, input: Vec<String>, attributes: &[(&str, usize)]) -> String {
        let create_attribute = |&(name, value): &(&str, usize)| {
            let ints = vec![value as i64; if name == "pads" { 4 } else { 2 }];
            AttributeProto { name: Some(name.into()), i: Some(value as i64), ints, ..Default::default() }
        };
        let (name, op_type) = (format!("node{}", self.graph.node.len()), Some(operator.into()));
        let (output, attribute) = (vec![name.clone()], attributes.iter().map(create_attribute).collect());
        self.graph.node.push(NodeProto { op_type, input, output, attribute, ..Default::default() });
        name
    }

    fn append_node(&mut self, operator: &str, inputs: &[String], attributes: &[(&str, usize)], output: Planes) {
        let inputs = [std::slice::from_ref(&self.output_name), inputs].concat();
        (self.output_name, self.output) = (self.add_node(operator, inputs, attributes), output);
    }

    fn add_initializer(&mut self, shape: &[usize], data_type: DataType, bytes: Vec<u8>) -> String {
        let name = format!("constant{}", self.graph.initializer.len());
        let (dims, raw_data) = (shape.iter().map(|&size| size as i64).collect(), Some(bytes.into()));
        let tensor = TensorProto { dims, raw_data, data_type: Some(data_type), ..Default::default() };
        self.graph.initializer.push(TensorProto { name: Some(name.clone()), ..tensor });
        name
    }

    fn add_constant(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.add_initializer(shape, DataType::FLOAT, values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// The values are from 0.1 to 1.1, with the shape of one value a channel.
    fn add_floats(&mut self, length: usize) -> (String, Vec<f32>) {
        let values: Vec<_> = (0..length).map(|_| 0.1 + self.random.f32()).collect();
        (self.add_constant(&[length, 1, 1], &values), values)
    }

    /// Adds a text attribute to the latest node.
    fn set_text(&mut self, name: &str, text: &str) {
        let attribute = AttributeProto { name: Some(name.into()), s: Some(text.into()), ..Default::default() };
        self.graph.node.last_mut().unwrap().attribute.push(attribute);
    }

    fn add_quantized_weights(&mut self, shape: &[usize]) -> (String, Vec<f32>) {
        let (depth, block_size) = (shape[1..].iter().product::<usize>(), self.random.usize(2..20));
        let block_count = depth.div_ceil(block_size);
        let (scales_name, scales) = self.add_floats(shape[0] * block_count);
        let [(bytes_name, bytes), (zeros_name, zeros)] = [depth, block_count].map(|length| {
            let values: Vec<_> = (0..shape[0] * length).map(|_| self.random.i8(-3..=3)).collect();
            (self.add_initializer(&[shape[0], length], DataType::INT8, cast_slice(&values).to_vec()), values)
        });
        let flat_name =
            self.add_node("DequantizeLinear", vec![bytes_name, scales_name, zeros_name], &[("block_size", block_size)]);
        let shape_bytes = shape.iter().flat_map(|&size| (size as i64).to_le_bytes()).collect();
        let shape_name = self.add_initializer(&[shape.len()], DataType::INT64, shape_bytes);
        let dequantize = |index: usize| {
            let block = index / depth * block_count + index % depth / block_size;
            f32::from(bytes[index] - zeros[block]) * scales[block]
        };
        (self.add_node("Reshape", vec![flat_name, shape_name], &[]), (0..bytes.len()).map(dequantize).collect())
    }

    /// Without an `output_count`, the convolution is depthwise.
    fn convolve(&mut self, output_count: Option<usize>, side: usize, stride: usize) {
        let ([channel_count, height, width], padding) = (get_shape(&self.output), side / 2);
        let (count, group_size) = output_count.map_or((channel_count, 1), |count| (count, channel_count));
        let (weights_name, weights) = self.add_quantized_weights(&[count, group_size, side, side]);
        let (biases_name, biases) = self.add_floats(count);
        let output = create_planes([count, height.div_ceil(stride), width.div_ceil(stride)], |channel, y, x| {
            let depth = group_size * side * side;
            let compute_term = |index: usize| {
                let plane = &self.output[if output_count.is_some() { index / (side * side) } else { channel }];
                let row = plane.get((y * stride + index / side % side).checked_sub(padding)?)?;
                Some(row.get((x * stride + index % side).checked_sub(padding)?)? * weights[channel * depth + index])
            };
            biases[channel] + (0..depth).filter_map(compute_term).sum::<f32>()
        });
        let attributes = [("strides", stride), ("pads", padding), ("group", channel_count / group_size)];
        self.append_node("Conv", &[weights_name, biases_name], &attributes, output);
    }

    fn map_values(&mut self, operator: &str, inputs: &[String], compute: impl Fn(usize, f32) -> f32) {
        let output =
            create_planes(get_shape(&self.output), |channel, y, x| compute(channel, self.output[channel][y][x]));
        self.append_node(operator, inputs, &[], output);
    }

    fn normalize_batch(&mut self) {
        let [gains, offsets, means, variances] = [(); 4].map(|()| self.add_floats(self.output.len()));
        self.map_values("BatchNormalization", &[gains.0, offsets.0, means.0, variances.0], |channel, value| {
            (value - means.1[channel]) / (variances.1[channel] + 1e-5).sqrt() * gains.1[channel] + offsets.1[channel]
        });
    }

    fn apply_prelu(&mut self) {
        let (name, slopes) = self.add_floats(self.output.len());
        self.map_values("PRelu", &[name], |channel, value| value.max(0.0) + slopes[channel] * value.min(0.0));
    }

    fn add_pooled_branch(&mut self) {
        let (name, fine, [channel_count, height, width]) =
            (self.output_name.clone(), self.output.clone(), get_shape(&self.output));
        let pooled = create_planes([channel_count, height / 2, width / 2], |channel, y, x| {
            (0..4).map(|cell| fine[channel][2 * y + cell / 2][2 * x + cell % 2]).fold(f32::MIN, f32::max)
        });
        self.append_node("MaxPool", &[], &[("kernel_shape", 2), ("strides", 2)], pooled);
        self.convolve(None, 3, 1);
        let scales_name = self.add_constant(&[4], &[1.0, 1.0, 2.0, 2.0]);
        let resized_name = self.add_node("Resize", vec![self.output_name.clone(), String::new(), scales_name], &[]);
        self.set_text("mode", "nearest");
        self.set_text("coordinate_transformation_mode", "asymmetric");
        self.set_text("nearest_mode", "floor");
        let sums =
            create_planes(get_shape(&fine), |channel, y, x| fine[channel][y][x] + self.output[channel][y / 2][x / 2]);
        self.output_name = name;
        self.append_node("Add", &[resized_name], &[], sums);
    }

    /// Appends the channels of a 2 × 2 maximum that is padded at the right and the bottom.
    fn concatenate_pooled(&mut self) {
        let pooled_name = self.add_node("MaxPool", vec![self.output_name.clone()], &[("kernel_shape", 2)]);
        self.set_text("auto_pad", "SAME_UPPER");
        let pooled = create_planes(get_shape(&self.output), |channel, y, x| {
            let get_cell = |cell: usize| self.output[channel].get(y + cell / 2)?.get(x + cell % 2).copied();
            (0..4).filter_map(get_cell).fold(f32::MIN, f32::max)
        });
        self.append_node("Concat", &[pooled_name], &[("axis", 1)], [self.output.clone(), pooled].concat());
    }

    /// Squeeze and excitation, without its convolutions.
    fn gate_channels(&mut self) {
        let mean_name = self.add_node("GlobalAveragePool", vec![self.output_name.clone()], &[]);
        let gate_name = self.add_node("HardSigmoid", vec![mean_name], &[]);
        let compute_mean = |values: Vec<f32>| values.iter().sum::<f32>() / values.len() as f32;
        let means: Vec<_> = self.output.iter().map(|plane| compute_mean(plane.concat())).collect();
        self.map_values("Mul", &[gate_name], |channel, value| value * (0.2 * means[channel] + 0.5).clamp(0.0, 1.0));
    }

    /// In the five nodes that Paddle exports.
    fn apply_gelu(&mut self) {
        let [root, one, half] = [std::f32::consts::SQRT_2, 1.0, 0.5].map(|value| self.add_constant(&[], &[value]));
        let mut name = self.output_name.clone();
        for (operator, operand) in [("Div", Some(root)), ("Erf", None), ("Add", Some(one)), ("Mul", Some(name.clone()))]
        {
            name = self.add_node(operator, [name].into_iter().chain(operand).collect(), &[]);
        }
        self.output_name = name;
        // Integrates the normal density from 0 by the midpoint rule.
        let compute_distribution = |x: f32| {
            let step = x.clamp(-6.0, 6.0) / 50.0;
            let sum: f32 = (0..50).map(|index| (-((index as f32 + 0.5) * step).powi(2) / 2.0).exp()).sum();
            0.5 + sum * step / std::f32::consts::TAU.sqrt()
        };
        self.map_values("Mul", &[half], |_, value| value * compute_distribution(value));
    }

    /// A 2 × 2 kernel with a stride of 2, and then a separate bias.
    fn convolve_transposed(&mut self, count: usize) {
        let [depth, height, width] = get_shape(&self.output);
        let (name, weights) = self.add_quantized_weights(&[depth, count, 2, 2]);
        let output = create_planes([count, 2 * height, 2 * width], |channel, y, x| {
            let get_weight = |input: usize| weights[(input * count + channel) * 4 + y % 2 * 2 + x % 2];
            (0..depth).map(|input| self.output[input][y / 2][x / 2] * get_weight(input)).sum()
        });
        self.append_node("ConvTranspose", &[name], &[("strides", 2)], output);
        let (name, biases) = self.add_floats(count);
        self.map_values("Add", &[name], |channel, value| value + biases[channel]);
    }

    fn apply_gemm(&mut self, count: usize) {
        let inputs = self.output.concat().concat();
        let (name, weights) = self.add_quantized_weights(&[count, inputs.len()]);
        let compute_dot =
            |channel, _, _| weights[channel * inputs.len()..].iter().zip(&inputs).map(|(a, b)| a * b).sum();
        self.append_node("Gemm", &[name], &[("transB", 1)], create_planes([count, 1, 1], compute_dot));
    }
}

/// `build_graph` gets a random input of 3 channels. Its width decides how many rows a step computes.
fn check_random_graphs(is_square: bool, build_graph: impl Fn(&mut GraphBuilder)) {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let height = 4 * random.usize(1..12);
        let width = if is_square { height } else { 4 * random.usize(1..40) };
        let pixels: Vec<_> = (0..height * width).map(|_| [(); 3].map(|()| random.f32() - 0.5)).collect();
        let output = create_planes([3, height, width], |channel, y, x| pixels[y * width + x][channel]);
        let mut builder = GraphBuilder { random, graph: create_graph(), output_name: "input".into(), output };
        build_graph(&mut builder);

        let network = convert_onnx(builder.graph, &[]).unwrap();
        let fill_row = |y: usize, row: &mut [[f32; 3]]| row.copy_from_slice(&pixels[y * width..][..width]);
        let outputs = run_network(cast_slice(&network), [height, width], &fill_row).unwrap();
        let ([actual], shape) = (&outputs[..], get_shape(&builder.output)) else { panic!("expected one output") };
        assert_eq!([actual.height, actual.width], shape[1..]);
        let actual = create_planes(shape, |channel, y, x| actual.get_pixel(x, y)[channel]);
        let [actual, expected] = [actual, builder.output].map(|planes| planes.concat().concat());
        let tolerance = 2e-3 * expected.iter().map(|value| value.abs()).fold(0.0, f32::max);
        assert!(actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < tolerance), "seed {seed}");
    }
}

#[test]
fn graph_with_yunets_operators_matches_the_reference() {
    check_random_graphs(false, |builder| {
        let [channel_count, output_count] = [16 * builder.random.usize(1..=4), builder.random.usize(1..40)];
        builder.convolve(Some(channel_count), 3, 2);
        builder.map_values("Relu", &[], |_, value| value.max(0.0));
        builder.add_pooled_branch();
        builder.convolve(Some(output_count), 1, 1);
        builder.convolve(None, 3, 1);
    });
}

#[test]
fn graph_with_sfaces_operators_matches_the_reference() {
    check_random_graphs(true, |builder| {
        for (output_count, side, stride) in [(Some(16), 3, 1), (None, 3, 2), (Some(32), 1, 1), (None, 3, 2)] {
            builder.convolve(output_count, side, stride);
            builder.normalize_batch();
            builder.apply_prelu();
        }
        builder.normalize_batch();
        builder.apply_gemm(20);
        builder.normalize_batch();
    });
}

#[test]
fn graph_with_pp_ocrs_operators_matches_the_reference() {
    check_random_graphs(false, |builder| {
        let channel_count = builder.random.usize(2..20);
        builder.convolve(Some(channel_count), 3, 2);
        builder.concatenate_pooled();
        builder.gate_channels();
        builder.apply_gelu();
        builder.convolve(Some(12), 3, 2);
        builder.convolve(None, 7, 1);
        builder.convolve_transposed(5);
        builder.map_values("Relu", &[], |_, value| value.max(0.0));
        builder.convolve_transposed(1);
    });
}

#[test]
fn unsupported_operator_is_named() {
    let (op_type, input, output) = (Some("Softmax".into()), vec!["input".into()], vec!["output".into()]);
    let node = vec![NodeProto { op_type, input, output, ..Default::default() }];
    let result = convert_onnx(GraphProto { node, ..create_graph() }, &[]);
    assert!(result.is_err_and(|error| error.to_string().contains("Softmax")));
}
