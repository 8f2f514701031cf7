"""Texture descriptors by scikit-image and SciPy."""

# scikit-image has no type annotations.
# mypy: disable-error-code="no-untyped-call"

import numpy as np
from pictures import (
    GREY,
    HSV,
    OPPONENT,
    RGB,
    Array,
    References,
    cells,
    channels,
    joined,
)
from scipy import ndimage
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

UNIFORM = [code for code in range(256) if (f"{code:08b}" + f"{code:08b}"[0]).count("01") <= 1]


def cooccurrence(grey: Array, distance: int) -> Array:
    """A row of statistics for each direction. `distance` counts rows and columns, also on a diagonal."""
    scales = {"contrast": 31**2, "dissimilarity": 31, "homogeneity": 1, "energy": 1, "correlation": 1}
    scales["entropy"] = np.log(32 * 32)
    rows = []
    for step in range(4):
        matrix = graycomatrix(grey // 8, [distance * np.sqrt(1 + step % 2)], [step * np.pi / 4], 32, symmetric=True)
        contrast, *others = (graycoprops(matrix, name).item() / scale for name, scale in scales.items())
        rows.append([np.sqrt(contrast), *others])
    return np.array(rows)


def codes(plane: Array, radius: int) -> Array:
    padded = np.pad(plane, radius, mode="edge")
    return np.asarray(local_binary_pattern(padded, 8, radius)[radius:-radius, radius:-radius])


def codes_with_margin(radius: int, margin: float) -> Array:
    def bit(index: int) -> Array:
        shift = radius * np.sin(index * np.pi / 4), -radius * np.cos(index * np.pi / 4)
        return np.asarray(ndimage.shift(GREY.astype(float), shift, order=1, mode="nearest") - GREY >= margin - 1e-3)

    return np.asarray(sum(bit(index) * 2**index for index in range(8)))


def histogram(codes: Array) -> Array:
    counts = np.bincount(codes.astype(int).ravel(), minlength=256)[UNIFORM]
    return np.append(counts, codes.size - counts.sum())


def patterns(planes: list[Array], radii: list[int]) -> Array:
    return joined(histogram(codes(plane, radius)) for plane in planes for radius in radii)


def references() -> References:
    yield "texture-cooccurrence", 1e-4, np.array([cooccurrence(GREY, 1), cooccurrence(GREY, 4)])
    # scikit-image lets rounding decide between equal values, which moves a few pixels to another bin.
    yield "texture-lbp", 3e-4, patterns([GREY], [1, 2])
    yield "texture-lbp-grid", 3e-4, joined(map(histogram, cells(codes(GREY, 1), 3, 3)))
    contrasts = [codes_with_margin(radius, margin) for margin in [3.5, 12.5, 32.5] for radius in [1, 2, 4]]
    yield "texture-lbp-contrast", 2e-5, joined(map(histogram, contrasts))
    yield "texture-lbp-rgb", 1e-4, patterns(channels(RGB), [1, 3, 6])
    yield "texture-lbp-hsv", 1e-4, patterns(channels(HSV), [1, 2, 4])
    whole_numbers = np.rint(OPPONENT * np.sqrt([2, 6, 3])).astype(int)
    yield "texture-lbp-opponent", 1e-4, patterns(channels(whole_numbers), [1, 2, 4])
