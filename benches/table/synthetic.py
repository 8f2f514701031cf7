"""Pads a database of real photos with synthetic ones.

Each is an empty file that photogloss has scanned, with vectors that are a noisy blend of two real photos' vectors.
Their hashes sort last, so training samples only the real photos.
"""

import fcntl
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from program import MonitoredProcess, Program, wait_until

BATCH_SIZE = 2000
FILES_PER_DIRECTORY = 200
Vectors = NDArray[np.float32]
INSERT_PICTURE_SQL = """INSERT INTO picture (id, pixel_hash, width, height, sharpness, first_seen, revision)
               VALUES (?, ?, 4000, 3000, 0.3, 0, ?)"""
UPDATE_FILE_SQL = """UPDATE file SET kind = 'photo', pending = NULL, picture_id = ?, taken_at = ?, latitude = 43.3, longitude = 5.4,
               city = 'Marseille', country = 'France', camera = 'A camera of some make', keywords = '[]', capture = zeroblob(72) WHERE id = ?"""


def format_capture_time(index: int, total: int, time_format: str) -> str:
    """The photos are spread over 2005 to 2024."""
    return time.strftime(time_format, time.gmtime(1_104_600_000 + 630_000_000 * index // total))


def create_empty_files(root: Path, count: int) -> None:
    for first in range(0, count, FILES_PER_DIRECTORY):
        directory = root / format_capture_time(first, count, f"%Y/%Y-%m-%d album {first // FILES_PER_DIRECTORY:04}")
        directory.mkdir(parents=True, exist_ok=True)
        for index in range(first, min(first + FILES_PER_DIRECTORY, count)):
            (directory / f"IMG_{index:07}.jpg").touch()


def scan_only(program: Program, directory: Path, count: int) -> None:
    """Scans `directory` while holding the extraction lock, so that no file is decoded."""
    with open(f"{program.database}.describe-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with MonitoredProcess(program.build_command("index", directory)) as process:
            wait_until(lambda: process.poll() is not None or program.get_status()["pending"] == count, 0.2)
            process.terminate()


def decode_vector(encoding: str, vector: bytes) -> Vectors:
    if encoding == "scaled-i8":
        return np.array(np.frombuffer(vector, "i1", offset=4) * np.frombuffer(vector, "<f4", 1), np.float32)
    return np.frombuffer(vector, {"f16": "<f2", "f32": "<f4"}[encoding]).astype(np.float32)


def encode_vectors(encoding: str, vectors: Vectors) -> list[bytes]:
    if encoding == "scaled-i8":
        steps = (np.abs(vectors).max(axis=1, keepdims=True) / 127).astype("<f4")
        return [step.tobytes() + row.tobytes() for step, row in zip(steps, np.round(vectors / steps).astype("i1"))]
    return [row.tobytes() for row in vectors.astype({"f16": "<f2", "f32": "<f4"}[encoding])]


def create_blender(database: sqlite3.Connection, name: str) -> Callable[[NDArray[np.float64]], list[tuple[str, bytes]]]:
    """Returns a function that blends vectors of descriptor `name`. Two values in [0, 1) select each parent pair."""
    rows = database.execute("SELECT encoding, vector FROM features WHERE descriptor = ? ORDER BY photo_id", [name])
    encodings, vectors = zip(*rows)
    if not set(encodings) <= {"f16", "f32", "scaled-i8"}:
        # Regions and tags have no meaningful blend, so the first parent's are copied.
        return lambda parents: [(encodings[index], vectors[index]) for index in (parents[0] * len(vectors)).astype(int)]
    real_vectors, random = np.array(list(map(decode_vector, encodings, vectors))), np.random.default_rng(len(name))

    def blend_vectors(parents: NDArray[np.float64]) -> list[tuple[str, bytes]]:
        first, second = real_vectors[(parents * len(real_vectors)).astype(int)]
        mixed = (0.7 * first + 0.3 * second) * (0.7 + 0.6 * random.random(first.shape, np.float32))
        lengths = np.linalg.norm(first, axis=1, keepdims=True) / (np.linalg.norm(mixed, axis=1, keepdims=True) + 1e-20)
        return [(encodings[0], vector) for vector in encode_vectors(encodings[0], mixed * lengths)]

    return blend_vectors


def add_photos(program: Program, directory: Path, count: int) -> None:
    create_empty_files(directory, count)
    scan_only(program, directory, count)
    random = np.random.default_rng(1)
    with closing(sqlite3.connect(program.database)) as database:
        database.execute("PRAGMA synchronous = OFF")
        cheap_descriptors_query = (
            "SELECT id, name FROM descriptor WHERE NOT declaration ->> 'costly' AND declaration ->> 'scope' != 'Points'"
        )
        blenders = {
            key: create_blender(database, name) for key, name in database.execute(cheap_descriptors_query).fetchall()
        }
        files = [file for (file,) in database.execute("SELECT id FROM file WHERE pending ORDER BY path")]
        (first,) = database.execute("SELECT max(max(id), max(revision)) + 1 FROM picture").fetchone()
        for start in range(0, count, BATCH_SIZE):
            pictures = range(first + start, first + min(start + BATCH_SIZE, count))
            database.executemany(
                INSERT_PICTURE_SQL,
                [(picture_id, b"\xff\xff" + random.bytes(14), picture_id) for picture_id in pictures],
            )
            database.executemany(
                "INSERT INTO content VALUES (?, 0, ?)", [(random.bytes(16), picture_id) for picture_id in pictures]
            )
            database.executemany(
                "INSERT INTO signature VALUES (?, ?)", [(picture_id, random.bytes(1024)) for picture_id in pictures]
            )
            database.execute("UPDATE state SET value = max(value, ?) WHERE key = 'revision'", [pictures[-1]])
            dates = [
                (
                    picture_id,
                    format_capture_time(picture_id - first, count, "%Y-%m-%dT%H:%M:%S"),
                    files[picture_id - first],
                )
                for picture_id in pictures
            ]
            database.executemany(UPDATE_FILE_SQL, dates)
            parents = random.random((2, len(pictures)))
            for descriptor, blend_vectors in blenders.items():
                features = [
                    (descriptor << 32 | picture_id, *row) for picture_id, row in zip(pictures, blend_vectors(parents))
                ]
                database.executemany("INSERT INTO feature VALUES (?, ?, ?)", features)
            database.commit()
