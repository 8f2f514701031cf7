"""Benchmarks of the commands. Each timing includes process startup."""

import os
import shlex
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from program import Program, Rows, format_duration, measure_seconds, time_operation

TEXT_QUERIES = [
    "a dog on a beach",
    "red bicycle",
    "Kühe auf der Weide",
    "old church",
    "雪の山",
    "two boats",
    "a road sign",
]
# Meaningless names, so that the text embedding contributes nothing.
SYNTHETIC_CONCEPTS = ["zq1", "zq2", "zq3"]


def list_concepts_by_frequency(program: Program, directory: Path) -> list[str]:
    query = "SELECT concept FROM annotations WHERE path > ?1 AND path < ?1 || '~' GROUP BY 1 ORDER BY count(*) DESC, 1"
    return program.query_column(query, f"{directory}/")


def label_examples(
    program: Program, directory: Path, name: str, source_concept: str, positive_count: int, negative_count: int
) -> list[str]:
    """Labels real photos from the annotations of `source_concept`. Returns the positive examples."""
    directory_filter = "FROM photos WHERE path > ?1 AND path < ?1 || '~'"
    annotation_filter = "id IN (SELECT photo_id FROM annotations WHERE concept = ?2)"
    shuffle_clause = "ORDER BY id * 7919 % 10007 LIMIT ?3"
    examples = program.query_column(
        f"SELECT path {directory_filter} AND {annotation_filter} {shuffle_clause}",
        f"{directory}/",
        source_concept,
        positive_count,
    )
    program.run("label", name, *examples)
    if negatives := program.query_column(
        f"SELECT path {directory_filter} AND NOT {annotation_filter} {shuffle_clause}",
        f"{directory}/",
        source_concept,
        negative_count,
    ):
        program.run("label", name, "--no", *negatives)
    return examples


def measure_unchanged_index(program: Program, peer: str | None) -> Rows:
    own_seconds = measure_seconds(lambda _: program.run("index"), 5)
    yield "`index`, nothing changed", format_duration(own_seconds)
    if peer:
        directories = program.query_column("SELECT path FROM root")
        command = [*shlex.split(peer), str(program.home / "peer.db"), *directories]
        subprocess.run(command, check=True, capture_output=True)
        peer_seconds = measure_seconds(lambda _: subprocess.run(command, check=True, capture_output=True), 3)
        yield "the peer's re-check", f"{format_duration(peer_seconds)}, {peer_seconds / own_seconds:.1f} times"


def measure_read_commands(program: Program, directory: Path) -> Rows:
    photos, concept = sorted(directory.rglob("*.jpg")), list_concepts_by_frequency(program, directory)[0]
    yield "`status`", program.time_command(21, "status")
    yield "`show`", time_operation(lambda round_index: program.run("show", photos[round_index]), 21)
    yield "`concepts`", program.time_command(5, "concepts")
    yield "`folders`", program.time_command(5, "folders")
    yield "`plugins`", program.time_command(5, "plugins")
    yield "`sql`, 100 annotations", program.time_command(5, "sql", "SELECT * FROM annotations LIMIT 100")
    yield "`search TEXT`", time_operation(lambda round_index: program.run("search", TEXT_QUERIES[round_index]), 7)
    yield "`search`, a location and a year", program.time_command(5, "search", "Marseille 2015")
    yield "`duplicates`", program.time_command(3, "duplicates")
    yield "`search --like`", time_operation(lambda round_index: program.run("search", "--like", photos[round_index]), 5)
    yield "`search --concept`, built in", program.time_command(3, "search", "--concept", concept)


def measure_stacking(program: Program) -> Rows:
    def regroup_photos(_: int) -> None:
        with closing(sqlite3.connect(program.database)) as database, database:
            database.execute("UPDATE state SET value = -1 WHERE key = 'fingerprints'")
        program.run("learn")

    yield "finding all stacks", time_operation(regroup_photos)


def measure_training(program: Program, directory: Path) -> Rows:
    frequent_concepts = list_concepts_by_frequency(program, directory)
    names = [f"{name} {os.getpid()}" for name in ["steam train", "sandy shore", "wild flowers"]]
    yield "`concepts add`", time_operation(lambda round_index: program.run("concepts", "add", names[round_index]), 3)
    for name, source_concept, positive_count, negative_count in zip(
        SYNTHETIC_CONCEPTS,
        [frequent_concepts[10], frequent_concepts[9], frequent_concepts[0]],
        [10, 30, 200],
        [0, 30, 200],
    ):
        size = program.database.stat().st_size
        examples = label_examples(program, directory, name, source_concept, positive_count, negative_count)
        labels = f"up to {positive_count + negative_count} labels"
        yield f"`learn` a new concept, {labels}", program.time_command(1, "learn")
        if name == SYNTHETIC_CONCEPTS[1]:
            feature_count_query = "SELECT count(*) FROM features WHERE descriptor = 'sift-grey' AND photo_id <= ?"
            if feature_count := program.query_column(feature_count_query, len(list(directory.rglob("*.jpg"))))[0]:
                growth = (program.database.stat().st_size - size) / feature_count / 1000
                yield "the database's growth by that, a photo with costly descriptors", f"{growth:.0f} kB"

        def retrain_concept(round_index: int, name: str = name, examples: list[str] = examples) -> None:
            program.run("label", name, *["--clear"][round_index % 2 :], examples[0])
            program.run("learn")

        yield f"`label` and `learn` it again, {labels}", time_operation(retrain_concept, 3)
        yield f"`search --concept`, {labels}", program.time_command(3, "search", "--concept", name)
    yield "`search --blocks`", program.time_command(3, "search", "--concept", SYNTHETIC_CONCEPTS[0], "--blocks")
    yield "`search --teach`", program.time_command(3, "search", "--concept", SYNTHETIC_CONCEPTS[0], "--teach")
    yield "`learn`, nothing changed", program.time_command(5, "learn")


def measure_labelling(program: Program, directory: Path) -> Rows:
    photos, csv_path = sorted(directory.rglob("*.jpg")), program.home / "labels.csv"
    yield "`label`", time_operation(lambda round_index: program.run("label", "zq5", photos[round_index]), 21)
    program.run("concepts", "remove", "zq5")
    yield "`label --export`", program.time_command(3, "label", "--export", csv_path)
    yield "`label --import` of that", program.time_command(3, "label", "--import", csv_path)
    program.run("learn")


def measure_eval_export_and_removal(program: Program) -> Rows:
    if program.query_column("SELECT max(positives) FROM concepts")[0] >= 30:
        yield "`eval`", program.time_command(1, "eval")
    if not program.query_column("SELECT 1 FROM root WHERE path LIKE '%/synthetic'"):
        yield (
            "`sidecars write --dry-run`, which reads each photo",
            program.time_command(1, "sidecars", "write", "--dry-run"),
        )
    largest_root = program.query_column("SELECT path FROM root ORDER BY photos DESC")[0]
    yield "`folders remove`, the largest", program.time_command(1, "folders", "remove", "--yes", largest_root)
