#!/usr/bin/env python3
"""Times each photo format from file to 224x224 pixels, beside a full decode and resize in Pillow.

    pip install pillow pillow-heif pillow-jxl-plugin rawpy
    benches/decode.py DIRECTORY...

Both sides use one thread, and a file's time is its minimum CPU time in five runs. Photos under half a megapixel are
left out. Exits with 1 if JPEG or RAW is less than twice as fast as Pillow, or HEIC is slower.
"""

import argparse
import importlib
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

import pillow_heif
from PIL import Image, ImageOps

os.environ["OMP_NUM_THREADS"] = "1"
rawpy = importlib.import_module("rawpy")  # after the line above, which it reads on loading

SIDE = 224
RUN_COUNT = 5
RAW_SUFFIXES = {".cr2", ".cr3", ".nef", ".arw", ".dng", ".raf", ".orf", ".rw2"}
MIN_SPEEDUP = {"JPEG": 2, "JPEG, under 5 MP": 2, "RAW": 2, "HEIC": 1}


def decode_raw(path: Path) -> Image.Image:
    with rawpy.imread(str(path)) as raw:
        return Image.fromarray(raw.postprocess())


def classify_file(path: Path) -> str | None:
    """The row of the table that a file counts in, if the peer can read it."""
    if path.suffix.lower() in RAW_SUFFIXES:
        try:
            decode_raw(path)
        except rawpy.LibRawError:
            return None
        return "RAW"
    try:
        with Image.open(path) as image:
            pixels, name = image.width * image.height, str(image.format)
    except OSError:
        return None
    name = {"MPO": "JPEG", "HEIF": "HEIC"}.get(name, name)
    if pixels < 500_000:
        return None
    return "JPEG, under 5 MP" if name == "JPEG" and pixels < 5_000_000 else name


def measure_pillow_ms(path: Path, kind: str) -> float:
    def measure_run() -> float:
        start = time.process_time()
        image = decode_raw(path) if kind == "RAW" else Image.open(path)
        ImageOps.exif_transpose(image, in_place=True)
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        rgb.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return (time.process_time() - start) * 1000

    return min(measure_run() for _ in range(RUN_COUNT))


def measure_photogloss_ms(paths: list[Path]) -> list[float]:
    command = ["cargo", "bench", "-q", "-p", "photogloss-media", "--bench", "decode", "--", *map(str, paths)]
    result = subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE)
    return [float(line) for line in result.stdout.split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directories", nargs="+", type=Path)
    parser.add_argument("--each", action="store_true", help="also print a row for each file")
    arguments = parser.parse_args()
    pillow_heif.register_heif_opener(decode_threads=1)
    importlib.import_module("pillow_jxl.JpegXLImagePlugin").DECODE_THREADS = 1  # type: ignore[attr-defined]
    importlib.import_module("PIL.AvifImagePlugin").DEFAULT_MAX_THREADS = 1  # type: ignore[attr-defined]

    files = sorted(path.resolve() for root in arguments.directories for path in root.rglob("*") if path.is_file())
    kinds = {path: kind for path in files if (kind := classify_file(path))}
    if not kinds:
        parser.error("no photos found")
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for (path, kind), ours in zip(kinds.items(), measure_photogloss_ms(list(kinds)), strict=True):
        pair = (ours, measure_pillow_ms(path, kind))
        times[kind].append(pair)
        if arguments.each:
            times[f"{kind}: {path.name}"].append(pair)

    print("| format | files | photogloss, ms | Pillow, ms | times as fast |\n| --- | --- | --- | --- | --- |")
    too_slow = []
    for kind, pairs in sorted(times.items()):
        ours, peer = map(mean, zip(*pairs, strict=True))
        print(f"| {kind} | {len(pairs)} | {ours:.1f} | {peer:.1f} | {peer / ours:.1f} |")
        if peer / ours < MIN_SPEEDUP.get(kind, 0):
            too_slow.append(kind)
    if too_slow:
        print("too slow:", ", ".join(too_slow), file=sys.stderr)
    return 1 if too_slow else 0


if __name__ == "__main__":
    sys.exit(main())
