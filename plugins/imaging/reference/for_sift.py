"""SIFT by OpenCV, at every 41st point of the grid."""

import cv2
import numpy as np
from pictures import GREY, RGB, Array, References, channels

POINTS = [(x, y) for y in range(8, 89, 8) for x in range(8, 121, 8)][::41]


def sift(planes: list[Array], cell: int) -> Array:
    """Each descriptor sums to 1."""
    # OpenCV makes a cell 1.5 times a point's size.
    points = [cv2.KeyPoint(x, y, cell / 1.5, 0) for x, y in POINTS]
    extractor = cv2.SIFT.create(sigma=0.8)
    described = np.stack([extractor.compute(plane.astype(np.uint8), points)[1] for plane in planes], axis=1)
    return np.asarray(described / described.sum(axis=2, keepdims=True)).round(5)


def opponent(gain: Array | float) -> list[Array]:
    red, green, blue = channels(RGB.astype(float))
    return [128 + (red - green) / 2 * gain, 128 + (red + green - 2 * blue) / 4 * gain, (red + green + blue) / 3]


def references() -> References:
    # OpenCV rounds to bytes, which sum to a few thousand.
    yield "sift-grey", 4e-4, sift([GREY], 4)
    yield "sift-rgb", 4e-4, sift(channels(RGB), 6)
    yield "sift-opponent", 4e-4, sift(opponent(1), 4)
    yield "sift-c", 4e-4, sift(opponent(255 / (RGB.sum(axis=2) + 32)), 6)
