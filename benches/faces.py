#!/usr/bin/env python3
"""Times the faces stage beside the same two models under ONNX Runtime, and compares its vectors with OpenCV's.

    pip install onnx onnxruntime 'opencv-python-headless<5'
    benches/faces.py speed PHOTOGLOSS MODEL_DIR PHOTO...
    benches/faces.py vectors PHOTOGLOSS MODEL_DIR PHOTO...

`speed` first enlarges each photo under 5 megapixels to a camera's size and adds grain. Both sides use one thread, and a
time is the minimum CPU time of three runs. The peer decodes at the smallest JPEG scale that suffices, has its weights
dequantised once, and never decodes again for a small face. Exits with 1 if the stage is slower than the peer at the
same scales, or if a cosine is below 0.99.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from later_stage import RUN_COUNT, Product, add_product_arguments, measure_fixed_seconds

YUNET = "face_detection_yunet_2023mar_int8bq.onnx"
SFACE = "face_recognition_sface_2021dec_int8bq.onnx"
MIN_SCORE = 0.75
MIN_COSINE = 0.99
# The shorter side of each image that a peer scans. The second peer misses the back row of a class photo.
PEER_RESOLUTIONS = {"at the same scales": [1024, 256], "at 480 pixels only": [480]}
DECODING_FLAGS = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


def read_image(path: Path, flag: int = cv2.IMREAD_COLOR) -> Any:
    return cv2.imread(str(path), flag)


def list_faces(product: Product) -> list[tuple[str, Any]]:
    rows = product.query_rows("SELECT path, encoding, vector FROM regions WHERE descriptor = 'faces'")
    return [(path, decode_vector(encoding, vector)) for path, encoding, vector in rows]


def decode_vector(encoding: str, data: bytes) -> Any:
    """Leaves out the scale of `scaled-i8`, on which a cosine does not depend."""
    dtype, offset = {"f16": ("<f2", 0), "f32": ("<f4", 0), "scaled-i8": ("i1", 4)}[encoding]
    return normalize_vector(np.frombuffer(data, dtype, offset=offset).astype(np.float32))


def normalize_vector(vector: Any) -> Any:
    return vector / np.linalg.norm(vector)


def create_session(path: Path) -> Any:
    """Frees the input's size, and lets the runtime fold the weights into constants."""
    model = onnx.load(path)
    del model.graph.input[1:], model.graph.value_info[:]
    for value in [*model.graph.input, *model.graph.output]:
        for index, dimension in enumerate(value.type.tensor_type.shape.dim):
            if path.name == YUNET and dimension.dim_value > 10:
                dimension.dim_param = f"{value.name}{index}"
    scalars = {tensor.name for tensor in model.graph.initializer if tensor.dims == [1]}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[1] in scalars:
            del node.attribute[:]  # the runtime rejects a block size with a single scale
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Peer:
    def __init__(self, model_dir: Path) -> None:
        self.yunet, self.sface = create_session(model_dir / YUNET), create_session(model_dir / SFACE)
        self.aligner = cv2.FaceRecognizerSF.create(str(model_dir / SFACE), "")

    def detect_faces(self, image: Any, resolution: int) -> Any:
        """Returns rows as FaceDetectorYN does: a box, five landmarks and a score."""
        scale = resolution / min(image.shape[:2])
        scaled = cv2.resize(image, None, fx=scale, fy=scale)
        padded = cv2.copyMakeBorder(scaled, 0, -scaled.shape[0] % 32, 0, -scaled.shape[1] % 32, cv2.BORDER_CONSTANT)
        outputs = self.yunet.run(None, {"input": cv2.dnn.blobFromImage(padded)})
        rows = []
        for level, stride in enumerate([8, 16, 32]):
            classes, objectness, boxes, landmarks = (output[0] for output in outputs[level::3])
            scores = np.sqrt(classes * objectness)
            cells = np.flatnonzero(scores >= MIN_SCORE)
            origins = np.stack(np.divmod(cells, padded.shape[1] // stride)[::-1], axis=1)
            sizes = np.exp(boxes[cells, 2:])
            points = [origins + boxes[cells, :2] - sizes / 2, sizes, np.tile(origins, 5) + landmarks[cells]]
            rows.append(np.hstack([np.hstack(points) * stride / scale, scores[cells]]))
        return np.vstack(rows).astype(np.float32)

    def describe_photo(self, path: Path, shorter_side: int, resolutions: list[int]) -> int:
        """Returns the number of faces."""
        flags = [flag for divisor, flag in DECODING_FLAGS.items() if shorter_side // divisor >= resolutions[0]]
        image = read_image(path, *flags[:1])
        rows = np.vstack([self.detect_faces(image, resolution) for resolution in resolutions])
        indices = cv2.dnn.NMSBoxes(rows[:, :4].tolist(), rows[:, 14].tolist(), MIN_SCORE, 0.3)
        for index in indices:
            aligned = self.aligner.alignCrop(image, rows[index])
            self.sface.run(None, {"data": cv2.dnn.blobFromImage(aligned, swapRB=True)})
        return len(indices)


def copy_at_camera_size(source: Path, target: Path) -> int:
    """Returns the shorter side of the copy."""
    image = read_image(source)
    pixel_count = image.shape[0] * image.shape[1]
    if pixel_count >= 5e6:
        shutil.copyfile(source, target)
    else:
        scale = (12e6 / pixel_count) ** 0.5
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
        grain = np.random.default_rng(0).integers(0, 10, image.shape[:2], np.uint8)
        cv2.imwrite(str(target), cv2.add(image, cv2.merge([grain] * 3)), [cv2.IMWRITE_JPEG_QUALITY, 90])
    return int(min(image.shape[:2]))


def compare_speed(arguments: argparse.Namespace, product: Product) -> bool:
    shorter_sides = {product.library / path.name: copy_at_camera_size(path, product.library / path.name)
                     for path in arguments.photos}
    fixed_seconds = measure_fixed_seconds(product)
    stage_ms = 1000 * (product.measure_stage_seconds() - fixed_seconds) / len(shorter_sides)
    paths = [path for path, _ in list_faces(product)]
    print(f"photogloss: {stage_ms:.1f} ms a photo and {fixed_seconds:.2f} s once, "
          f"{len(paths)} faces in {len(set(paths))} of {len(shorter_sides)} photos")
    peer, speedups = Peer(arguments.model_dir), []
    for name, resolutions in PEER_RESOLUTIONS.items():
        seconds = []
        for _ in range(RUN_COUNT):
            start = time.process_time()
            face_count = sum(peer.describe_photo(path, side, resolutions) for path, side in shorter_sides.items())
            seconds.append(time.process_time() - start)
        peer_ms = 1000 * min(seconds) / len(shorter_sides)
        speedups.append(peer_ms / stage_ms)
        print(f"ONNX Runtime {name}: {peer_ms:.1f} ms a photo, {face_count} faces; speedup {speedups[-1]:.2f}")
    return speedups[0] >= 1


def compare_vectors(arguments: argparse.Namespace, product: Product) -> bool:
    """Compares OpenCV's most central face in each photo with the most similar face that photogloss stored for it."""
    for path in arguments.photos:
        shutil.copy(path, product.library)
    product.run_index([])
    faces, cosines = list_faces(product), []
    detector = cv2.FaceDetectorYN.create(str(arguments.model_dir / YUNET), "", (0, 0), MIN_SCORE)
    recognizer = cv2.FaceRecognizerSF.create(str(arguments.model_dir / SFACE), "")
    for path in arguments.photos:
        image = read_image(path)
        size = image.shape[1::-1]
        detector.setInputSize(size)
        rows: Any = detector.detect(image)[1]
        if rows is not None:
            row = rows[np.abs(2 * rows[:, :2] + rows[:, 2:4] - size).sum(axis=1).argmin()]
            expected = normalize_vector(recognizer.feature(recognizer.alignCrop(image, row))[0])
            vectors = [vector for stored_path, vector in faces if Path(stored_path).name == path.name]
            cosines.append(max((expected @ vector for vector in vectors), default=0))
    print(f"cosine in {len(cosines)} photos: minimum {min(cosines):.4f}, median {np.median(cosines):.4f}")
    return bool(min(cosines) >= MIN_COSINE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("comparison", choices=["speed", "vectors"])
    add_product_arguments(parser)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as directory:
        compare = compare_speed if arguments.comparison == "speed" else compare_vectors
        return 0 if compare(arguments, Product(arguments, Path(directory), "faces")) else 1


if __name__ == "__main__":
    sys.exit(main())
