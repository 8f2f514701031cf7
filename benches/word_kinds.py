#!/usr/bin/env python3
"""Measures which of the keywords in word_kinds.tsv photogloss withholds for their kind.

    word_kinds.py PHOTO_DIRECTORY --bin target/release/photogloss

Each keyword labels one arbitrary photo, so the decision rests on the word. The photos should not show people.
"""
import argparse
import csv
import random
import shlex
import sqlite3
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

PROPAGATING_KINDS = {"visible", "name", "code"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo_directory", type=Path)
    parser.add_argument("--bin", default="photogloss", help="the command, with any global options")
    args = parser.parse_args()

    words_by_kind: dict[str, list[str]] = defaultdict(list)
    for line in Path(__file__).with_suffix(".tsv").read_text().splitlines():
        if line and not line.startswith("#"):
            kind, *words = line.split("\t")
            words_by_kind[kind] += words
    photos, rng = sorted(args.photo_directory.resolve().glob("*.jpg")), random.Random(0)
    with tempfile.TemporaryDirectory() as work_directory:
        database_path, labels_path = Path(work_directory, "index.db"), Path(work_directory, "labels.csv")
        with open(labels_path, "w", newline="") as file:
            rows = [(rng.choice(photos), word, 1) for words in words_by_kind.values() for word in words]
            csv.writer(file).writerows([("path", "concept", "present"), *rows])
        for arguments in (["index", args.photo_directory], ["label", "--import", labels_path], ["learn"]):
            subprocess.run([*shlex.split(args.bin), "--db", database_path, *arguments], check=True)
        query = "SELECT name FROM concepts WHERE reason LIKE '%concepts propagation%'"
        withheld = {name.casefold() for name, in sqlite3.connect(database_path).execute(query)}
    for kind, words in words_by_kind.items():
        errors = [word for word in words if (word.casefold() in withheld) == (kind in PROPAGATING_KINDS)]
        print(f"{kind:12} {len(words) - len(errors):3} of {len(words):3} right; wrong: {', '.join(errors)}")


if __name__ == "__main__":
    main()
