"""End-to-end time of the first indexing of camera JPEGs, compared with other programs."""

import shlex
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from commands import label_examples, list_concepts_by_frequency
from program import MonitoredProcess, Program, Rows, measure_seconds, wait_until

LABELLED_CONCEPTS = 24
ALL_ANNOTATED_QUERY = """SELECT count(*) = 3 FROM state WHERE (key, value) IN
                   (VALUES ('photos', ?), ('pending', 0), ('watermark', (SELECT max(revision) FROM picture)))"""
# Seconds, and peak megabytes.
Measurement = tuple[float, float]
# The annotations of each library's first run, which later runs must reproduce.
EXPECTED_ANNOTATIONS: dict[Path, list[str]] = {}


def measure_process(command: list[str]) -> Measurement:
    process = MonitoredProcess(command)
    return measure_seconds(lambda _: process.wait_for_success()), process.peak_megabytes


def measure_until_annotated(program: Program, camera: Path) -> Measurement:
    """Excludes the retraining that the new photos trigger."""
    photo_count = program.get_status()["photos"] + len(list(camera.iterdir()))
    process = MonitoredProcess(program.build_command("index", camera))
    elapsed = measure_seconds(
        lambda _: wait_until(lambda: process.poll() or program.query_column(ALL_ANNOTATED_QUERY, photo_count)[0], 0.1)
    )
    process.wait_for_success()
    return elapsed, process.peak_megabytes


def measure_whole_index(program: Program, camera: Path) -> Measurement:
    return measure_process(program.build_command("index", camera))


def index_copy(
    library: Program,
    camera: Path,
    timer: Callable[[Program, Path], Measurement] = measure_whole_index,
    settings: str = "",
) -> Measurement:
    """Indexes `camera` into a temporary copy of `library`."""
    with tempfile.TemporaryDirectory() as scratch_directory:
        program = (
            library.copy(Path(scratch_directory))
            if library.database.exists()
            else Program(library.binary, Path(scratch_directory))
        )
        with open(program.home / "config.toml", "a") as config:
            config.write(settings)
        measurement = timer(program, camera)
        query = """SELECT count(DISTINCT vector) FROM photos JOIN features ON photo_id = id
                   WHERE descriptor = 'siglip' AND path > ?1 AND path < ?1 || '~'"""
        assert program.query_column(query, f"{camera}/") == [len(list(camera.iterdir()))], (
            "expected one distinct vector per photo"
        )
        annotations = program.query_column(
            "SELECT json_array(path, concept, round(confidence, 3)) FROM annotations ORDER BY 1"
        )
        assert EXPECTED_ANNOTATIONS.setdefault(library.home, annotations) == annotations, (
            "two runs gave different annotations"
        )
    return measurement


def measure_rows(
    real_library: Program, directory: Path, camera: Path, peers: list[str], scratch_directory: Path, rounds: int
) -> Rows:
    labelled_library = real_library.copy(scratch_directory / "taught")
    for index, source_concept in enumerate(list_concepts_by_frequency(real_library, directory)[:LABELLED_CONCEPTS]):
        label_examples(labelled_library, directory, f"zq{index}", source_concept, 15, 15)
    labelled_library.run("index")
    (scratch_directory / "one").mkdir()
    shutil.copy(next(camera.iterdir()), scratch_directory / "one")
    empty_library = Program(real_library.binary, scratch_directory / "new")
    benchmarks: dict[str, Callable[[], Measurement]] = {
        "photogloss": lambda: index_copy(empty_library, camera),
        "photogloss held to AVX2": lambda: index_copy(
            empty_library, camera, settings="plugins.siglip.avx2_only = true"
        ),
    }
    for peer in peers:
        measure_process([*shlex.split(peer), str(scratch_directory / "one")])
        benchmarks[f"`{peer}`"] = partial(measure_process, [*shlex.split(peer), str(camera)])
    benchmarks["photogloss in a library, until all are annotated"] = lambda: index_copy(
        real_library, camera, measure_until_annotated
    )
    benchmarks[f"the same with {LABELLED_CONCEPTS} labelled concepts"] = lambda: index_copy(
        labelled_library, camera, measure_until_annotated
    )
    benchmarks["and until those are learned again"] = lambda: index_copy(labelled_library, camera)
    results = zip(*[[benchmark() for benchmark in benchmarks.values()] for _ in range(rounds)])
    baseline_rate = 0.0
    for name, runs in zip(benchmarks, results):
        rate = len(list(camera.iterdir())) / median(elapsed for elapsed, _ in runs)
        baseline_rate = baseline_rate or rate
        yield name, f"{rate:.1f} | {max(megabytes for _, megabytes in runs):,.0f} MB | {baseline_rate / rate:.2f}"
