"""Block descriptors, and distances from block 5, by scikit-image and SciPy."""

# scikit-image has no type annotations.
# mypy: disable-error-code="no-untyped-call, attr-defined"

import numpy as np
from for_texture import cooccurrence
from pictures import GREY, RGB, Array, References, cells, channels
from scipy import fft, signal
from scipy.spatial.distance import cityblock, euclidean
from skimage.color import rgb2luv, rgb2ycbcr
from skimage.transform import downscale_local_mean

SPREADS = np.array([0.041, 0.031, 0.18, 0.16, 0.11, 0.17, 0.011, 0.007, 0.027, 0.0094, 0.048, 0.01])


def colour_layout(block: Array) -> Array:
    icon = downscale_local_mean(rgb2ycbcr(block), (3, 4, 1))
    luma, *chromas = (fft.dctn(plane, norm="ortho").ravel()[[0, 1, 8, 16, 9, 2]] for plane in channels(icon))
    amplitudes = [-256, -128, -64, 64, 128, 256], [-16, -12, -8, 8, 12, 16]
    levels = [np.interp(luma[0] / 8, [0, 64, 96, 160, 192, 256], [0, 8, 16, 48, 56, 64])]
    levels += list(np.interp(luma[1:] / 2, *amplitudes))
    for chroma in chromas:
        levels.append(np.interp(chroma[0] / 8, [64, 96, 112, 144, 160, 192], [0, 8, 16, 48, 56, 64]))
        levels += list(np.interp(chroma[1:3], *amplitudes))
    return np.asarray(np.array(levels) / 64)


def layout_distance(a: Array, b: Array) -> float:
    weights = [2, 2, 2, 1, 1, 1], [2, 1, 1], [4, 2, 2]
    return float(sum(map(euclidean, np.split(a, [6, 9]), np.split(b, [6, 9]), weights)))


def edge_shares(part: Array) -> Array:
    root = np.sqrt(2)
    filters = np.array([[1, -1, 1, -1], [1, 1, -1, -1], [root, 0, 0, -root], [0, root, -root, 0], [2, -2, -2, 2]])
    strengths = np.abs([signal.correlate2d(part, it.reshape(2, 2), "valid")[::2, ::2] for it in filters]).round(6)
    return np.bincount(strengths.argmax(0)[strengths.max(0) >= 11], minlength=5) / float(strengths[0].size)


def all_150_bins(local: Array) -> Array:
    parts = local.reshape(4, 4, 5)
    squares = [square.mean(axis=(0, 1)) for square in [*cells(parts, 2, 2), parts[1:3, 1:3]]]
    return np.concatenate([local, parts.mean(0), parts.mean(1), squares, 5 * local.mean(0)], axis=None)


def references() -> References:
    layouts = np.array([colour_layout(block) for block in cells(RGB, 4, 4)])
    yield "mpeg7-colour-layout", 1e-4, layouts
    yield "mpeg7-colour-layout/distances", 1e-3, np.array([layout_distance(layouts[5], it) for it in layouts])

    colours = rgb2luv(np.array([[200, 30, 30], [10, 60, 220], [5, 9, 7], [0, 0, 0]], dtype=np.uint8))
    yield "mpeg7-dominant-colour/stripes", 3e-4, np.append(colours.T / 256, [4 / 8, 3 / 8, 1 / 8, 0])

    edges = np.array([[edge_shares(part) for part in cells(block, 4, 4)] for block in cells(GREY, 4, 4)])
    extended = [all_150_bins(block) for block in edges]
    yield "mpeg7-edge-histogram", 1e-4, edges
    yield "mpeg7-edge-histogram/distances", 1e-3, np.array([cityblock(extended[5], it) for it in extended])

    directions = np.array([cooccurrence(block, 1) for block in cells(GREY, 4, 4)])
    textures = np.hstack([directions.mean(axis=1), np.ptp(directions, axis=1) / 2])
    yield "mpeg7-cooccurrence", 1e-4, textures
    yield "mpeg7-cooccurrence/distances", 2e-3, np.array([cityblock(textures[5], it, 1 / SPREADS) for it in textures])
