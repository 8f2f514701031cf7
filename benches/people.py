"""Times the grouping of synthetic faces through the release binary. Needs Linux and numpy.

    cargo build --release && python3 benches/people.py

Six faces in ten are of 2,000 people, whose frequencies follow Zipf's law. The others are strangers.
"""

import argparse
import os
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from math import comb
from pathlib import Path

import numpy as np

DIMENSION = 128
PERSON_COUNT = 2000
INSERT_FACE_SQL = """INSERT INTO face (id, picture_id, x, y, width, height, quality, descriptor_id, encoding, vector)
                     SELECT ?1, ?1, 0.4, 0.4, 0.2, 0.2, 0.9, id, 'f16', ?2 FROM descriptor WHERE name = 'faces'"""


def generate_faces(count: int) -> tuple[list[int], list[bytes]]:
    """Returns each face's person and vector. Two faces of one person have a cosine of about 0.6."""
    random, weights = np.random.default_rng(1), 1 / np.arange(1, PERSON_COUNT + 1)
    regulars = random.choice(PERSON_COUNT, count, p=weights / weights.sum())
    people = np.where(random.random(count) < 0.6, regulars, PERSON_COUNT + np.arange(count))
    centres = random.standard_normal((PERSON_COUNT + count, DIMENSION), np.float32)
    vectors = centres[people] + 0.8 * random.standard_normal((count, DIMENSION), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return people.tolist(), [row.tobytes() for row in vectors.astype("<f2")]


def count_pairs(keys: Iterable[object]) -> int:
    return sum(comb(count, 2) for count in Counter(keys).values())


def time_command(command: list[str]) -> str:
    """GNU time forks from a small process, so the peak memory is the command's own."""
    start = time.monotonic()
    result = subprocess.run(["time", "--format=%M", *command], check=True, capture_output=True, text=True)
    return f"{time.monotonic() - start:.1f} s, {int(result.stderr.split()[-1]) / 1000:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--faces", type=int, default=200_000)
    parser.add_argument("--bin", default="target/release/photogloss")
    options = parser.parse_args()
    people, vectors = generate_faces(options.faces + 1)
    with tempfile.TemporaryDirectory() as directory:
        config_path, photo_directory = Path(directory, "config.toml"), Path(directory, "photos")
        config_path.write_text('database = "bench.db"\ndisabled_plugins = ["siglip"]\n')
        photo_directory.mkdir()
        command = [os.path.abspath(options.bin), "--config", str(config_path)]
        subprocess.run([*command, "index", photo_directory], check=True, capture_output=True)
        with closing(sqlite3.connect(Path(directory, "bench.db"))) as database:
            for indices in (range(options.faces), range(options.faces, options.faces + 1)):
                database.executemany(
                    "INSERT INTO picture (id, pixel_hash, width, height, first_seen) VALUES (?, randomblob(16), 1, 1, 0)",
                    ([index + 1] for index in indices),
                )
                database.executemany(INSERT_FACE_SQL, ((index + 1, vectors[index]) for index in indices))
                database.execute("DELETE FROM state WHERE key = 'groupedpeople'")
                database.commit()
                print(f"{len(indices):,} new faces: {time_command([*command, 'learn'])}", flush=True)
            rows = database.execute("SELECT cluster_id, id FROM face").fetchall()
    correct_count = count_pairs((cluster, people[face - 1]) for cluster, face in rows)
    precision, recall = correct_count / count_pairs(cluster for cluster, _ in rows), correct_count / count_pairs(people)
    print(f"pairwise precision {precision:.4f}, recall {recall:.4f}")


main()
