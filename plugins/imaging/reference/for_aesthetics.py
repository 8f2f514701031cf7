"""Aesthetic features by OpenCV, SciPy and PyWavelets."""

import cv2
import numpy as np
import pywt
from pictures import GREY, HSV, RGB, Array, References, cells, channels
from scipy import fft, ndimage


def spread(weights: Array) -> float:
    first, last = np.quantile(np.arange(len(weights)), [0.01, 0.99], weights=weights, method="inverted_cdf")
    return float((last - first + 1) / len(weights))


def ke() -> Array:
    edges = np.abs(ndimage.laplace(GREY.astype(float), mode="nearest"))
    width, height = spread(edges.sum(axis=0)), spread(edges.sum(axis=1))
    hue, saturation, value = channels(HSV)
    hues, _ = np.histogram(hue[(saturation / 255 > 0.2) & (value / 255 >= 0.15) & (value / 255 <= 0.95)], 20, (0, 256))
    spectra = np.array([fft.dctn(tile.astype(float), norm="ortho") for tile in cells(GREY, 16, 12)])
    contrast = spread(cv2.calcHist([RGB.ravel()], [0], None, [256], [0, 256]).ravel())
    hue_count, sharpness = np.mean(hues > 0.05 * hues.max()), np.mean(np.abs(spectra) > 5.01)
    return np.array([width, height, width * height, hue_count, sharpness, contrast, GREY.mean() / 255])


def datta() -> Array:
    red, green, blue = channels(RGB / 255)
    opposed = np.array([red - green, (red + green) / 2 - blue]).reshape(2, -1)
    features = [(np.hypot(*opposed.std(axis=1)) + 0.3 * np.hypot(*opposed.mean(axis=1))) / 2, 128 / (128 + 96)]
    for plane in channels(HSV / 255):
        levels = pywt.wavedec2(plane, "haar", level=3)[:0:-1]
        details = [np.abs(bands).mean(axis=0) / 2**level for level, bands in enumerate(levels)]
        features += [plane.mean(), plane[32:-32, 42:-42].mean(), *(detail.mean() for detail in details)]
        features.append(details[0][12:-12, 16:-16].sum() / details[0].sum())
    return np.array(features)


def references() -> References:
    yield "aesthetics-ke", 1e-4, ke()
    yield "aesthetics-datta", 1e-4, datta()
