//! An encoder for small ONNX models. The field numbers are those of `onnx.proto`.

pub const FLOAT32: usize = 1;
pub const INT32: usize = 6;

fn encode_varint(value: usize) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], encode_varint(value >> 7)].concat() }
}

fn encode_integer(field: usize, value: usize) -> Vec<u8> {
    [encode_varint(field << 3), encode_varint(value)].concat()
}

fn encode_bytes(field: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&encode_varint(field << 3 | 2), &encode_varint(bytes.as_ref().len()), bytes.as_ref()].concat()
}

/// A size of 0 stands for the symbolic dimension `batch`.
pub fn encode_input(name: &str, data_type: usize, shape: &[usize]) -> Vec<u8> {
    let encode_size =
        |&size| encode_bytes(1, if size == 0 { encode_bytes(2, "batch") } else { encode_integer(1, size) });
    let shape = encode_bytes(2, shape.iter().flat_map(encode_size).collect::<Vec<_>>());
    let value_type = encode_bytes(2, encode_bytes(1, [encode_integer(1, data_type), shape].concat()));
    encode_bytes(11, [encode_bytes(1, name), value_type].concat())
}

pub fn encode_output(name: &str) -> Vec<u8> {
    encode_bytes(12, encode_bytes(1, name))
}

pub fn encode_node(operator: &str, inputs: &[&str], output: &str) -> Vec<u8> {
    let inputs = inputs.iter().flat_map(|name| encode_bytes(1, name)).collect();
    encode_bytes(1, [inputs, encode_bytes(2, output), encode_bytes(4, operator)].concat())
}

fn encode_initializer(name: &str, data_type: usize, shape: &[usize], bytes: Vec<u8>) -> Vec<u8> {
    let shape = shape.iter().flat_map(|&size| encode_integer(1, size)).collect();
    encode_bytes(5, [shape, encode_integer(2, data_type), encode_bytes(8, name), encode_bytes(9, bytes)].concat())
}

pub fn encode_model(graph_fields: &[Vec<u8>]) -> Vec<u8> {
    let (ir_version, opset) = (encode_integer(1, 8), encode_bytes(8, encode_integer(2, 17)));
    [ir_version, encode_bytes(7, graph_fields.concat()), opset].concat()
}

/// Creates a model whose output `y` is its input, reshaped.
pub fn create_reshape_model(input_shape: &[usize], output_shape: &[i64]) -> Vec<u8> {
    const INT64: usize = 7;
    let shape_bytes = output_shape.iter().flat_map(|size| size.to_le_bytes()).collect();
    encode_model(&[
        encode_input("x", FLOAT32, input_shape),
        encode_initializer("shape", INT64, &[output_shape.len()], shape_bytes),
        encode_node("Reshape", &["x", "shape"], "y"),
        encode_output("y"),
    ])
}

/// Creates a model whose output `y` is one RGB pixel times the matrix `weights`.
pub fn create_linear_model<const N: usize>(weights: [[f32; N]; 3]) -> Vec<u8> {
    let weight_bytes = weights.iter().flatten().flat_map(|weight| weight.to_le_bytes()).collect();
    encode_model(&[
        encode_input("x", FLOAT32, &[0, 3, 1, 1]),
        encode_initializer("weights", FLOAT32, &[3, N], weight_bytes),
        encode_node("Flatten", &["x"], "pixel"),
        encode_node("MatMul", &["pixel", "weights"], "y"),
        encode_output("y"),
    ])
}
