"""Times the sift plugin beside OpenCV's SIFT on the same pixels and grid, one thread each.

Usage: python benches/sift.py [PHOTO...]

Needs OpenCV and NumPy. Without photos it draws a picture. Fails unless the two agree and the plugin is at least
twice as fast. OpenCV gets a ready grey picture and its cheapest pyramid; the plugin starts from RGB.
"""

import ctypes as c
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Vectors = c.CFUNCTYPE(None, c.c_void_p, c.c_uint32, c.POINTER(c.c_float), c.c_size_t)


def structure(**fields: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


# As much of plugins/sdk/include/photogloss.h as is needed.
Host = structure(cache_dir=c.c_char_p, settings=c.POINTER(c.c_void_p), setting_count=c.c_size_t)
Photo = structure(rgb=c.c_void_p, sizes=c.c_uint32 * 4, text=c.c_char_p, capture=c.c_double * 9)
Reply = structure(context=c.c_void_p, vectors=Vectors, error=c.c_void_p, progress=c.c_void_p)
Instance = structure(state=c.c_void_p, descriptors=c.c_void_p, descriptor_count=c.c_size_t)
Plugin = structure(
    abi_version=c.c_uint32,
    name=c.c_char_p,
    open=c.CFUNCTYPE(c.c_int32, c.POINTER(Host), c.POINTER(Instance), c.POINTER(Reply)),
    describe=c.CFUNCTYPE(c.c_int32, c.c_void_p, c.POINTER(Photo), c.c_uint64, c.POINTER(Reply)),
)


def build_plugin() -> Callable[[Array], Array]:
    """The plugin's `sift-grey`, from RGB pixels to a row for each point."""
    command = ["cargo", "build", "--release", "-p", "photogloss-sift", "--message-format=json-render-diagnostics"]
    messages = subprocess.check_output(command, cwd=Path(__file__).parents[1]).splitlines()
    files = [file for message in messages for file in json.loads(message).get("filenames", [])]
    entry = c.CDLL(next(file for file in files if Path(file).stem == "libphotogloss_sift" and "rlib" not in file))
    entry.photogloss_plugin_sift.restype = c.POINTER(Plugin)
    plugin, instance = entry.photogloss_plugin_sift().contents, Instance()
    answers: list[Array] = []
    reply = Reply(vectors=Vectors(lambda _, __, at, count: answers.append(np.ctypeslib.as_array(at, [count]).copy())))
    plugin.open(Host(b"", c.pointer(c.c_void_p()), 0), instance, reply)

    def describe(rgb: Array) -> Array:
        plugin.describe(instance.state, Photo(rgb.ctypes.data, rgb.shape[1::-1] * 2, b""), 1, reply)
        return answers.pop().reshape(-1, 128)

    return describe


def grid(height: int, width: int) -> list[cv2.KeyPoint]:
    """As in plugins/sift/src/grid.rs. A point of size 4 / 1.5 has cells of 4 pixels."""

    def positions(length: int, step: int) -> range:
        span = max(length - 16, 0) // step * step
        return range((length - span) // 2, (length + span) // 2 + 1, step)

    step = next(step for step in range(8, 256) if len(positions(width, step)) * len(positions(height, step)) <= 600)
    return [cv2.KeyPoint(x, y, 4 / 1.5, 0) for y in positions(height, step) for x in positions(width, step)]


def timed(run: Callable[[], Array]) -> float:
    start = time.thread_time()
    run()
    return (time.thread_time() - start) * 1000


def compare(describe: Callable[[Array], Array], photo: Array, side: int) -> tuple[float, float, float]:
    """Our milliseconds, OpenCV's, and the median cosine between the two descriptors of a point."""
    scale = side / max(photo.shape[:2])
    rgb = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey, points = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), grid(*rgb.shape[:2])
    opencv = cv2.SIFT.create(nOctaveLayers=1, sigma=0.8)
    runs: list[Callable[[], Array]] = [lambda: describe(rgb), lambda: opencv.compute(grey, points)[1]]
    ours, theirs = np.median([[timed(run) for run in runs] for _ in range(50)], axis=0)
    a, b = runs[0]() ** 2, runs[1]()
    cosines = (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-12)
    return ours, theirs, float(np.median(cosines))


def main() -> int:
    cv2.setNumThreads(1)
    describe = build_plugin()
    photos = [np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB)) for path in sys.argv[1:]]
    drawn = cv2.resize(np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8), (256, 192))
    has_passed = True
    for side in (128, 256):
        ours, theirs, cosine = np.mean([compare(describe, photo, side) for photo in photos or [drawn]], axis=0)
        print(f"{side} px: {ours:.3f} ms, OpenCV {theirs:.3f} ms, ratio {theirs / ours:.1f}, cosine {cosine:.4f}")
        has_passed &= theirs >= 2 * ours and cosine > 0.999
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
