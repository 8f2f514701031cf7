#!/usr/bin/env python3
"""Times the training of every concept's SVM at 30 positive weights, beside LibSVM, on the same cores.

    benches/svm.py DATABASE

The database needs 8,000 photos that are all labelled for each concept: 4,000 train and 4,000 validate. Our time
includes the kernel matrix and the validation of each weight. LibSVM (scikit-learn's SVC) is given its matrix, and only
trains.
"""

import argparse
import os
import sqlite3
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import additive_chi2_kernel, rbf_kernel
from sklearn.svm import SVC

TRAINING_SIZE = 4000


def read_dataset(database: Path, descriptor: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    connection = sqlite3.connect(database)
    query = """SELECT photo_id, vector FROM features WHERE descriptor = ? AND photo_id IN (SELECT photo_id FROM labels)
               ORDER BY 1 LIMIT ?"""
    rows = connection.execute(query, (descriptor, 2 * TRAINING_SIZE)).fetchall()
    positives = set(connection.execute("SELECT concept, photo_id FROM labels WHERE present"))
    concepts = sorted({concept for concept, _ in positives})
    labels = np.array([[(concept, photo) in positives for photo, _ in rows] for concept in concepts], np.uint8)
    return np.stack([np.frombuffer(vector, "<f2") for _, vector in rows]).astype(np.float32), labels


def time_photogloss(kernel: str, vectors: NDArray[np.float32], labels: NDArray[np.uint8]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        files = [f"{scratch}/vectors", f"{scratch}/labels"]
        vectors.tofile(files[0])
        labels.tofile(files[1])
        command = ["cargo", "bench", "-q", "-p", "photogloss", "--bench", "svm", "--"]
        command += [kernel, *files, str(len(vectors))]
        seconds, miap = map(float, subprocess.check_output(command).split())
    return seconds, miap


def time_libsvm(kernel: str, vectors: NDArray[np.float32], labels: NDArray[np.uint8]) -> float:
    training = vectors[:TRAINING_SIZE].astype(np.float64)
    if kernel == "rbf":
        matrix = rbf_kernel(training, gamma=1 / (1.5 * training.var(axis=0).sum()))
    else:
        distances = -additive_chi2_kernel(training)
        matrix = np.exp(-distances / distances.mean())

    def train(concept: NDArray[np.uint8]) -> None:
        for weight in range(1, 31):
            SVC(kernel="precomputed", class_weight={1: weight}).fit(matrix, concept[:TRAINING_SIZE])

    started = time.monotonic()
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(train, labels))
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", type=Path)
    database = parser.parse_args().database
    for kernel, descriptor in ("rbf", "siglip"), ("chi-squared", "colour-histogram-hsv"):
        vectors, labels = read_dataset(database, descriptor)
        seconds, miap = time_photogloss(kernel, vectors, labels)
        libsvm_seconds = time_libsvm(kernel, vectors, labels)
        print(f"{kernel} on {descriptor}, {len(labels)} concepts: {seconds:.1f} s (MiAP {miap:.3f}), ", end="")
        print(f"LibSVM {libsvm_seconds:.1f} s, {libsvm_seconds / seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
