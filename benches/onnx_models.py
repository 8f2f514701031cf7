"""Exports a public classifier and a public embedding model to ONNX, with the manifests that make them plugins.

Usage: python benches/onnx_models.py OUTPUT_DIRECTORY [--compare PROGRAM PHOTO...]

Needs torch, timm, transformers, onnx and onnxscript. With --compare it also prints how far the plugin's results are
from torch's on the photos. PROGRAM is the `describe` example of the crate photogloss-onnx.
"""

import argparse
import subprocess
from pathlib import Path
from typing import Any

import onnxscript.optimizer
import timm
import torch
from PIL import Image
from timm.data import ImageNetInfo
from torchvision import transforms
from transformers import AutoModel

SIZE = 224
MAX_FOLDED_SIZE = 1 << 20
CLASSIFIER_MANIFEST = """\
size = 224
fit = "crop"
tags = "resnet18.txt"
activation = "softmax"
min_confidence = 0.3
max_tags = 3
"""
EMBEDDING_MANIFEST = """\
size = 224
output = "last_hidden_state"
embedding = 384
pooling = "first"
"""


def export_model(model: Any, path: Path, output_names: list[str], manifest: str) -> None:
    example_input = torch.zeros(1, 3, SIZE, SIZE)
    program: Any = torch.onnx.export(model, (example_input,), output_names=output_names, verbose=False)
    # rten computes a cubic Resize as a linear one, so fold DINOv2's resized position embeddings into a constant.
    onnxscript.optimizer.optimize(program.model, input_size_limit=MAX_FOLDED_SIZE, output_size_limit=MAX_FOLDED_SIZE)
    program.save(path, external_data=False)
    path.with_suffix(".toml").write_text(manifest, encoding="utf-8")


def get_imagenet_tags() -> list[str]:
    """Returns the first synonym of each class."""
    info = ImageNetInfo()
    return [info.index_to_description(index).split(",")[0] for index in range(info.num_classes())]


def run_plugin(program: Path, manifest_path: Path, image: Image.Image) -> list[str]:
    command = [str(program), str(manifest_path), str(image.width), str(image.height)]
    return subprocess.check_output(command, input=image.tobytes()).decode().splitlines()


def run_torch(model: Any, image: Image.Image) -> Any:
    normalise = transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    with torch.no_grad():
        return model(normalise(transforms.ToTensor()(image))[None])


def compare_classifier(model: Any, program: Path, manifest_path: Path, photo: Image.Image) -> str:
    fitted = photo.copy()
    fitted.thumbnail((2 * SIZE, 2 * SIZE), Image.Resampling.BILINEAR)
    side = min(fitted.size)
    left, top = (fitted.width - side) // 2, (fitted.height - side) // 2
    cropped = fitted.crop((left, top, left + side, top + side)).resize((SIZE, SIZE), Image.Resampling.BILINEAR)
    confidence, index = run_torch(model, cropped)[0].softmax(0).max(0)
    actual = run_plugin(program, manifest_path, fitted)
    return f"torch {confidence:.4f} {get_imagenet_tags()[index]}, plugin {actual[0] if actual else 'no tag'}"


def compare_embedding(model: Any, program: Path, manifest_path: Path, photo: Image.Image) -> str:
    stretched = photo.resize((SIZE, SIZE), Image.Resampling.BILINEAR)
    expected = torch.nn.functional.normalize(run_torch(model, stretched).pooler_output[0], dim=0)
    actual = torch.tensor([float(line) for line in run_plugin(program, manifest_path, stretched)])
    return f"cosine {expected @ actual:.6f}, largest difference {(expected - actual).abs().max():.1e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--compare", type=Path, nargs="+", default=[], metavar=("PROGRAM", "PHOTO"))
    arguments = parser.parse_args()
    directory: Path = arguments.output_directory
    directory.mkdir(parents=True, exist_ok=True)

    classifier = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    export_model(classifier, directory / "resnet18.onnx", ["logits"], CLASSIFIER_MANIFEST)
    (directory / "resnet18.txt").write_text("\n".join(get_imagenet_tags()) + "\n", encoding="utf-8")
    embedder = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    export_model(embedder, directory / "dinov2-small.onnx", ["last_hidden_state", "pooler_output"], EMBEDDING_MANIFEST)

    for photo_path in arguments.compare[1:]:
        program, photo = arguments.compare[0].resolve(), Image.open(photo_path).convert("RGB")
        print(photo_path.name, compare_classifier(classifier, program, directory / "resnet18.toml", photo))
        print(photo_path.name, compare_embedding(embedder, program, directory / "dinov2-small.toml", photo))


if __name__ == "__main__":
    main()
