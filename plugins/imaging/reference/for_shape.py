"""Shape descriptors by OpenCV's edges and scikit-image's Hough transform."""

# scikit-image has no type annotations.
# mypy: disable-error-code="no-untyped-call"

import cv2
import numpy as np
from pictures import GREY, Array, References, cells, joined
from skimage.transform import hough_line

RIGHT, DOWN = (cv2.Sobel(GREY, cv2.CV_64F, x, 1 - x, borderType=cv2.BORDER_REPLICATE) for x in (1, 0))


def orientations(count: int) -> Array:
    return np.asarray(np.rint(np.arctan2(DOWN, RIGHT) / np.pi * count).astype(int) % count)


def lines() -> Array:
    """The angle and the votes of each pixel's best line."""
    edges = np.pad(cv2.Canny(GREY, 60, 60, L2gradient=True)[1:-1, 1:-1], 1) > 0
    normals = orientations(64)
    y, x = np.indices(GREY.shape)
    votes = []
    for index, angle in enumerate(np.arange(64) * np.pi / 64):
        counts, _, offsets = hough_line(edges & ((normals - index + 3) % 64 <= 6), np.array([angle]))
        votes.append(counts[np.rint(x * np.cos(angle) + y * np.sin(angle) - offsets[0]).astype(int), 0])
    choices = np.array([(normals + turn) % 64 for turn in (0, 1, -1, 2, -2, 3, -3)])
    support = np.take_along_axis(np.array(votes), choices, 0)
    return np.dstack([np.choose(support.argmax(0), choices), support.max(0) * edges])


def count(lines: Array, lengths: list[int]) -> Array:
    angles, votes = lines.reshape(-1, 2).T
    classes = [1, *(length * max(GREY.shape) / 64 for length in lengths), np.inf]
    return np.asarray(np.histogram2d(votes, (angles + 2) % 64, [classes, np.arange(0, 65, 4)])[0])


def references() -> References:
    found = lines()
    yield "shape-lines", 1e-3, joined([count(found, [2, 4, 8, 16, 32])])
    yield "shape-lines-grid", 1e-3, joined([np.array([count(cell, [6]) for cell in cells(found, 3, 3)])])
    strength = np.digitize(np.hypot(RIGHT, DOWN), [8, 32, 96, 256])
    bins = np.where(strength > 0, 1 + (strength - 1) * 8 + orientations(8), 0)
    yield "shape-gradients", 1e-4, joined(np.bincount(cell.ravel(), minlength=33) for cell in cells(bins, 4, 4))
