"""Colour descriptors by OpenCV and SciPy."""

# scikit-image has no type annotations.
# mypy: disable-error-code="no-untyped-call"

import cv2
import numpy as np
from pictures import HSV, RGB, Array, References, cells, channels, joined
from scipy import stats
from skimage.feature import graycomatrix


def moments(parts: list[Array]) -> Array:
    planes = [plane.ravel() for part in parts for plane in channels(part)]
    return np.array([[plane.mean(), plane.std(), np.cbrt(stats.moment(plane, 3))] for plane in planes])


def hsv_histogram(hsv: Array) -> Array:
    pixels = hsv.reshape(-1, 3)
    is_grey = pixels[:, 1:].min(axis=1) < 32
    greys, _ = np.histogram(pixels[is_grey, 2], 8, (0, 256))
    colours, _ = np.histogramdd(pixels[~is_grey], (12, 3, 3), [(0, 256), (32, 256), (32, 256)])
    return np.concatenate([greys, colours.ravel()])


def correlogram() -> Array:
    bins = np.array([[hsv_histogram(pixel).argmax() for pixel in row] for row in HSV], dtype=np.uint8)
    pairs = graycomatrix(bins, [1, 5], [0, np.pi / 2], 116).sum(axis=3)
    return joined([np.diagonal(pairs) / (pairs.sum(axis=1).T + 32)])


def references() -> References:
    angle, saturation, value = channels(HSV * np.array([2 * np.pi / 256, 1 / 255, 1 / 255]))
    wheel = np.dstack([saturation * np.cos(angle), saturation * np.sin(angle), saturation, value])
    yield "colour-moments-hsv", 1e-4, moments(cells(wheel, 1, 3))
    yield "colour-moments-rgb", 1e-4, moments(cells(RGB / 255, 3, 3))
    yield "colour-histogram-hsv", 1e-5, joined([hsv_histogram(HSV)])
    yield "colour-histogram-bands", 1e-5, joined(map(hsv_histogram, cells(HSV, 1, 3)))
    yield "colour-histogram-rgb", 1e-5, joined([cv2.calcHist([RGB], [0, 1, 2], None, [6] * 3, [0, 256] * 3)])
    yield "colour-correlogram", 1e-5, correlogram()
