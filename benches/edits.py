#!/usr/bin/env python3
"""Measures how often an edit keeps a photo's label, and how often another photo at its path inherits it.

Usage: edits.py PHOTOGLOSS DIRECTORY [PHOTO_COUNT]. It needs Pillow, and no model.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageOps

PLUGINS = ["aesthetics", "capture", "colour", "mpeg7", "palette", "shape", "sift", "siglip", "text", "texture"]
OTHER_PHOTO_COUNT = 5


def crop_randomly(image: Image.Image, width_fraction: float, height_fraction: float) -> Image.Image:
    width, height = int(image.width * width_fraction), int(image.height * height_fraction)
    left, top = random.randint(0, image.width - width), random.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def adjust_tone(image: Image.Image) -> Image.Image:
    return ImageEnhance.Contrast(ImageEnhance.Brightness(image).enhance(1.3)).enhance(1.3)


def paint_over(image: Image.Image) -> Image.Image:
    image = image.copy()
    box = (image.width * 0.1, image.height * 0.6, image.width * 0.4, image.height * 0.85)
    ImageDraw.Draw(image).rectangle(box, fill="white")
    return image


EDITS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "half the size": lambda image: image.reduce(2),
    "brightness and contrast": adjust_tone,
    "black and white": ImageOps.grayscale,
    "partly painted over": paint_over,
    "a quarter turn": lambda image: image.rotate(90, expand=True),
    "straightened by 5 degrees": lambda image: ImageOps.crop(image.rotate(5), min(image.size) // 12),
    "cropped to 80% a side": lambda image: crop_randomly(image, 0.8, 0.8),
    "cropped to 60% a side": lambda image: crop_randomly(image, 0.6, 0.6),
    "cropped, toned and turned": lambda image: adjust_tone(crop_randomly(image, 0.7, 0.85)).rotate(270, expand=True),
}


def main() -> None:
    random.seed(0)
    photo_count = int(sys.argv[3]) if len(sys.argv) > 3 else 50
    sources = sorted(Path(sys.argv[2]).iterdir())[: photo_count * (1 + OTHER_PHOTO_COUNT)]
    images = [Image.open(path).convert("RGB") for path in sources]
    originals, others = images[:photo_count], images[photo_count:]
    cases = [(name, image, edit(image)) for name, edit in EDITS.items() for image in originals]
    cases += [("another photo", originals[index % photo_count], other) for index, other in enumerate(others)]
    with tempfile.TemporaryDirectory() as directory:
        config, photos = Path(directory, "config.toml"), Path(directory, "photos")
        config.write_text(f"database = 'edits.db'\ncache_dir = 'cache'\ndisabled_plugins = {PLUGINS}")

        def run_command(*arguments: str | Path) -> str:
            command: list[str | Path] = [sys.argv[1], "--config", config, *arguments]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        photos.mkdir()
        paths = [photos / f"{index}.jpg" for index in range(len(cases))]
        for path, (_, original, _) in zip(paths, cases):
            original.save(path, quality=90)
        run_command("index", photos)
        run_command("label", "mine", *paths)
        for path, (_, _, replacement) in zip(paths, cases):
            replacement.save(path, quality=70)
        run_command("index")
        labelled = run_command("sql", "--csv", "SELECT path FROM labels").splitlines()
    for name in [*EDITS, "another photo"]:
        results = [str(path) in labelled for path, case in zip(paths, cases) if case[0] == name]
        print(f"{name}: {sum(results)} of {len(results)} have the label")


if __name__ == "__main__":
    main()
