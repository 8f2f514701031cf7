"""Measures accuracy through the photogloss binary, and refits the constants in src/models/constants.toml.

docs/accuracy.md describes the datasets, the scenarios and the search.
"""

import argparse
import csv
import hashlib
import json
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
SCENARIOS = ("vocabulary", "names", "examples", "keywords", "full")
OBJECTIVES = {"miap": ["miap"], "f-score": ["f_score"], "both": ["miap", "f_score"]}
# A concept is measured if each partition has this many positives.
MIN_POSITIVES = 3
# A smaller rise of the objective does not move a constant.
MIN_GAIN = 0.001

Values = dict[str, int | float]
# The concepts of each photo, by file name.
Labels = dict[str, set[str]]


class Partitions(NamedTuple):
    training: Labels
    fitting: Labels
    held_out: Labels


class Metrics(NamedTuple):
    miap: float
    precision: float
    recall: float
    f_score: float


class Measurement(NamedTuple):
    fitting: Metrics
    held_out: Metrics


class ConstantsFile:
    """A TOML file of `key = number` lines, in which values are replaced without changing other lines."""

    def __init__(self, path: Path) -> None:
        self.lines = path.read_text().splitlines()
        self.line_indices: dict[str, int] = {}
        self.values: Values = {}
        table = ""
        for index, line in enumerate(self.lines):
            if line.startswith("["):
                table = line.strip("[]")
            elif line and not line.startswith("#"):
                key, value = line.split(" = ")
                self.line_indices[f"{table}.{key}"] = index
                self.values[f"{table}.{key}"] = json.loads(value)

    def find_names(self, pattern: str) -> list[str]:
        return [name for name in self.values if f"{name}.".startswith(f"{pattern}.")]

    def write_values(self, values: Values, path: Path) -> None:
        lines = self.lines.copy()
        for name, value in values.items():
            lines[self.line_indices[name]] = f"{name.rpartition('.')[2]} = {value}"
        path.write_text("\n".join(lines) + "\n")


def read_partitions(dataset: Path, max_photos: int | None, seed: int) -> Partitions:
    """Splits a random subset of the photos: a half to train on, a quarter to fit on, and a quarter held out."""
    photos = []
    with (dataset / "labels.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            entries = row["concepts" if "concepts" in row else "objects"].split(",")
            photos.append((row["file"], {entry.partition(":")[0] for entry in entries if entry}))
    random.Random(seed).shuffle(photos)
    photos = photos[:max_photos]
    return Partitions(dict(photos[0::2]), dict(photos[1::4]), dict(photos[3::4]))


def compute_iap(ranking: list[str], positives: set[str]) -> float:
    """Returns the 11-point interpolated average precision. A positive that is not in `ranking` is a miss."""
    ranks = [rank for rank, photo in enumerate(ranking, 1) if photo in positives]
    precisions = [(hit_count, hit_count / rank) for hit_count, rank in enumerate(ranks, 1)]
    return fmean(
        max((precision for hit_count, precision in precisions if 10 * hit_count >= tenth * len(positives)), default=0)
        for tenth in range(11)
    )


def compute_metrics(labels: Labels, rankings: dict[str, list[str]], annotations: dict[str, set[str]]) -> Metrics:
    """Scores the photos in `labels`. The F-score is F0.5, since a wrong annotation costs more than a missing one."""
    iaps, correct_count, annotated_count, positive_count = [], 0, 0, 0
    for concept, ranking in rankings.items():
        positives = {photo for photo, concepts in labels.items() if concept in concepts}
        iaps.append(compute_iap([photo for photo in ranking if photo in labels], positives))
        correct_count += len(annotations[concept] & positives)
        annotated_count += len(annotations[concept] & labels.keys())
        positive_count += len(positives)
    f_score = 1.25 * correct_count / (0.25 * positive_count + annotated_count)
    return Metrics(fmean(iaps), correct_count / max(annotated_count, 1), correct_count / positive_count, f_score)


def copy_database(source: Path, destination: Path) -> None:
    with closing(sqlite3.connect(source)) as reader, closing(sqlite3.connect(destination)) as writer:
        reader.backup(writer)


class Runner(NamedTuple):
    binary: Path
    config_path: Path
    constants_path: Path

    def run_command(self, database: Path, *arguments: str | Path) -> list[Any]:
        """Returns the JSON objects that the command prints."""
        command = [self.binary, "--config", self.config_path, "--db", database, "--json", *arguments]
        environment = {**os.environ, "PHOTOGLOSS_CONSTANTS": str(self.constants_path)}
        result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return [json.loads(line) for line in result.stdout.splitlines()]


class Experiment:
    """One scenario on one dataset. Every measurement starts from the same labelled and indexed database."""

    def __init__(self, runner: Runner, index: Path, partitions: Partitions, scenario: str, example_count: int) -> None:
        self.runner, self.partitions = runner, partitions
        self.baseline, self.database = index.with_name(f"{scenario}.db"), index.with_name("candidate.db")
        copy_database(index, self.baseline)
        concepts = [
            concept
            for concept in sorted(set().union(*partitions.training.values()))
            if all(sum(concept in shown for shown in labels.values()) >= MIN_POSITIVES for labels in partitions)
        ]
        if scenario == "vocabulary":
            words = {row["name"] for row in runner.run_command(self.baseline, "concepts")}
            concepts = [concept for concept in concepts if concept in words]
        if not concepts:
            sys.exit(f"{index.parent.name}, {scenario}: no concept has {MIN_POSITIVES} positives in each partition")
        # The name under which photogloss knows each concept.
        self.names = {
            concept: f"tag {number}" if scenario == "examples" else concept for number, concept in enumerate(concepts)
        }
        if scenario == "names":
            runner.run_command(self.baseline, "concepts", "add", *concepts)
        elif scenario != "vocabulary":
            self.import_labels(None if scenario == "full" else example_count)
        # This also computes the costly descriptors, so that measurements reuse them.
        runner.run_command(self.baseline, "learn")

    def import_labels(self, example_count: int | None) -> None:
        """Imports `example_count` positives of each concept, or all training labels if it is None."""
        sheet = self.baseline.with_suffix(".csv")
        with sheet.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["path", "concept", "present"])
            for concept, name in self.names.items():
                answers = [(photo, concept in shown) for photo, shown in self.partitions.training.items()]
                if example_count is not None:
                    answers = [(photo, True) for photo, is_present in answers if is_present][:example_count]
                writer.writerows((f"photos/{photo}", name, int(is_present)) for photo, is_present in answers)
        self.runner.run_command(self.baseline, "label", "--import", sheet)

    def measure_accuracy(self) -> Measurement:
        copy_database(self.baseline, self.database)
        self.runner.run_command(self.database, "learn")
        rows = self.runner.run_command(self.database, "sql", "SELECT path, concept FROM annotations")
        rankings, annotations = {}, {}
        for concept, name in self.names.items():
            hits = self.runner.run_command(self.database, "search", "--concept", name, "--limit", "0")
            rankings[concept] = [Path(hit["path"]).name for hit in hits]
            annotations[concept] = {Path(row["path"]).name for row in rows if row["concept"] == name}
        return Measurement(
            compute_metrics(self.partitions.fitting, rankings, annotations),
            compute_metrics(self.partitions.held_out, rankings, annotations),
        )


def create_experiments(runner: Runner, options: argparse.Namespace) -> Iterator[tuple[str, Experiment]]:
    for dataset in map(Path.resolve, options.datasets):
        partitions = read_partitions(dataset, options.max_photos, options.seed)
        photos = sorted(photo for labels in partitions for photo in labels)
        digest = hashlib.sha256(repr((str(dataset), photos)).encode()).hexdigest()[:8]
        directory = runner.config_path.with_name(f"{dataset.name}-{digest}")
        (directory / "photos").mkdir(parents=True, exist_ok=True)
        for photo in photos:
            if not (directory / "photos" / photo).exists():
                shutil.copy2(dataset / "images" / photo, directory / "photos")
        print(f"indexing {len(photos)} photos of {dataset.name}", file=sys.stderr)
        runner.run_command(directory / "index.db", "index", directory / "photos")
        for scenario in options.scenarios:
            experiment = Experiment(runner, directory / "index.db", partitions, scenario, options.examples)
            yield f"{dataset.name}, {scenario}, {len(experiment.names)} concepts", experiment


def list_neighbours(value: float, step: float) -> list[float]:
    """Returns `value` moved up and down by the fraction `step`. An integer stays a positive integer."""
    if isinstance(value, int):
        distance = max(1, round(value * step))
        return [neighbour for neighbour in (value + distance, value - distance) if neighbour > 0]
    return [float(f"{value + sign * step * (abs(value) or 1):.4g}") for sign in (1, -1)]


def search_coordinates(
    values: Values, score: float, evaluate: Callable[[Values], float], step: float, round_count: int
) -> Values:
    """Maximises `evaluate`, which is `score` at `values`, one constant at a time. Each round halves `step`."""
    for round_index in range(round_count):
        for name in list(values):
            for neighbour in list_neighbours(values[name], step / 2**round_index):
                candidate = {**values, name: neighbour}
                candidate_score = evaluate(candidate)
                print(f"{name} = {neighbour}: {candidate_score:.4f} (best {score:.4f})", file=sys.stderr)
                if candidate_score > score + MIN_GAIN:
                    values, score = candidate, candidate_score
                    break
    return values


def fit_constants(options: argparse.Namespace, work_directory: Path) -> None:
    constants = ConstantsFile(options.constants)
    if unknown := [pattern for pattern in options.fit if not constants.find_names(pattern)]:
        sys.exit(f"{options.constants} has no constant or table named {', '.join(unknown)}")
    initial = {name: constants.values[name] for pattern in options.fit for name in constants.find_names(pattern)}
    work_directory.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.binary.resolve(), work_directory / "config.toml", work_directory / "constants.toml")
    cache_directory = str(options.cache_directory.resolve()) if options.cache_directory else ""
    runner.config_path.write_text(f"cache_dir = {json.dumps(cache_directory, ensure_ascii=False)}\n")
    constants.write_values({}, runner.constants_path)
    experiments = list(create_experiments(runner, options))

    def measure_values(values: Values) -> list[Measurement]:
        constants.write_values(values, runner.constants_path)
        return [experiment.measure_accuracy() for _, experiment in experiments]

    def compute_objective(results: list[Measurement]) -> float:
        return fmean(getattr(result.fitting, field) for result in results for field in OBJECTIVES[options.objective])

    def evaluate_values(values: Values) -> float:
        try:
            return compute_objective(measure_values(values))
        except subprocess.CalledProcessError as error:
            print(f"skipping {values}: {error.stderr.strip()}", file=sys.stderr)
            return float("-inf")

    stages = {"before": measure_values(initial)}
    fitted = search_coordinates(
        initial, compute_objective(stages["before"]), evaluate_values, options.step, options.rounds
    )
    if initial:
        stages["after"] = stages["before"] if fitted == initial else measure_values(fitted)
    print(f"{'held-out photos':<48}{'MiAP':>10}{'precision':>10}{'recall':>10}{'F0.5':>10}")
    for index, (title, _) in enumerate(experiments):
        for stage, results in stages.items():
            print(f"{title:<42}{stage:<6}" + "".join(f"{value:>10.3f}" for value in results[index].held_out))
    for name, value in fitted.items():
        print(f"{name}: {initial[name]} -> {value}")
    if options.write:
        constants.write_values(fitted, options.constants)


def parse_positive_integer(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add_option = parser.add_argument
    add_option("datasets", nargs="+", type=Path, help="directories with images/ and labels.tsv")
    add_option("--fit", nargs="+", default=[], metavar="NAME", help="constants or tables; none only measures")
    add_option("--write", action="store_true", help="write the fitted values to the constants file")
    add_option("--scenarios", nargs="+", choices=SCENARIOS, default=SCENARIOS[1:], help="which labels are given")
    add_option("--objective", choices=OBJECTIVES, default="both", help="what the search maximises")
    add_option("--max-photos", type=parse_positive_integer, help="the number of photos to use from each dataset")
    add_option("--examples", type=parse_positive_integer, default=10, help="positives in `examples` and `keywords`")
    add_option("--rounds", type=parse_positive_integer, default=3, help="passes over the constants")
    add_option("--step", type=float, default=0.2, help="the relative step of the first round")
    add_option("--seed", type=int, default=0, help="selects and partitions the photos")
    add_option("--binary", type=Path, default=REPOSITORY / "target/release/photogloss", help="the program to run")
    add_option("--constants", type=Path, default=REPOSITORY / "src/models/constants.toml", help="the initial values")
    add_option("--cache-directory", type=Path, help="photogloss's cache_dir, which holds the model")
    add_option("--work-directory", type=Path, help="keeps the indexed photos for later runs")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="photogloss-fit-") as temporary_directory:
            fit_constants(options, Path(options.work_directory or temporary_directory).resolve())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(map(str, error.cmd))} failed:\n{error.stderr}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
