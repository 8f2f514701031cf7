"""The picture that the references describe, and ways to cut it up."""

from collections.abc import Iterable, Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# A descriptor's name, how far each value may be off, and the values.
References = Iterator[tuple[str, float, Array]]


def scene() -> Array:
    """The same as `scene` in src/testing.rs."""

    def base(x: int, y: int) -> list[int]:
        if (x - 40) ** 2 + (y - 44) ** 2 < 500:
            return [215, 60 + y, 30]
        if y < 36:
            return [60 + x, 110 + y, 220 - y]
        if x > 72:
            return [[20, 130, 50], [170, 200, 90]][(x + 2 * y) // 11 % 2]
        return [[25] * 3, [150] * 3][(x // 9 + y // 7) % 2]

    y, x, channel = np.indices((96, 128, 3))
    noise = ((x * 7919 + y * 104_729 + channel * 1_299_709) % 65_521) ** 2 % 65_521
    bases = np.array([[base(x, y) for x in range(128)] for y in range(96)])
    return np.asarray(bases + noise % 31, dtype=np.uint8)


RGB: Array = scene()
GREY: Array = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
HSV: Array = cv2.cvtColor(RGB, cv2.COLOR_RGB2HSV_FULL)
OPPONENT: Array = RGB @ np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]).T / np.sqrt([2, 6, 3])


def cells(picture: Array, across: int, down: int) -> list[Array]:
    height, width = picture.shape[:2]
    rows = np.split(picture, [i * height // down for i in range(1, down)])
    return [cell for row in rows for cell in np.split(row, [i * width // across for i in range(1, across)], axis=1)]


def channels(picture: Array) -> list[Array]:
    return list(np.moveaxis(picture, 2, 0))


def joined(histograms: Iterable[Array]) -> Array:
    """End to end, with equal shares of a total of 1."""
    shares = [histogram.ravel() / histogram.sum() for histogram in histograms]
    return np.asarray(np.concatenate(shares) / len(shares))
