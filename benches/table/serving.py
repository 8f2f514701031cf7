"""Benchmarks of the daemon and its web API."""

import shutil
import time
from pathlib import Path

from commands import SYNTHETIC_CONCEPTS, TEXT_QUERIES, list_concepts_by_frequency
from program import (
    Daemon,
    Program,
    Rows,
    read_resident_megabytes,
    time_operation,
    wait_until,
)

# Exceeds the idle timeout after which the daemon stops its workers.
IDLE_WAIT_SECONDS = 23
COMBINED_TEXTS = ["a white horse", "snowy peaks", "two zebras", "an old bridge", "yellow flowers"]
EXACT_QUERIES = [
    "July 2019",
    "Marseille 2015",
    "folder:album date:2010..2012",
    "file:IMG_0012345",
    "camera:make",
    "France",
]


def measure_searches(program: Program, directory: Path) -> Rows:
    concept = list_concepts_by_frequency(program, directory)[0]
    with program.run_daemon() as daemon:

        def time_queries(queries: list[str]) -> str:
            return time_operation(lambda index: daemon.search_photo_ids(text=queries[index], limit=240), len(queries))

        daemon.wait_until_idle()
        yield "page: the first search by words", time_operation(lambda _: daemon.search_photo_ids(text="a cow"))
        yield "page: a search by words", time_queries(TEXT_QUERIES)
        yield (
            "page: a description, a concept, a location and a year",
            time_queries(
                [f"{text} {concept} in Marseille {2010 + index}" for index, text in enumerate(COMBINED_TEXTS)]
            ),
        )
        yield "page: a query without a description", time_queries([*EXACT_QUERIES, f'concept:"{concept}" 2012'])


def measure_web_api(daemon: Daemon, concept: str) -> Rows:
    yield "page: the first 500 photos by date", time_operation(lambda _: daemon.search_photo_ids(limit=500))
    yield (
        "page: 500 more",
        time_operation(lambda round_index: daemon.search_photo_ids(offset=4 * round_index, limit=500), 11),
    )
    yield (
        "page: similar photos",
        time_operation(lambda round_index: daemon.search_photo_ids(like=round_index + 1, limit=240), 11),
    )
    yield (
        "page: a concept's photos",
        time_operation(lambda _: daemon.search_photo_ids(concept=concept, show="annotated", limit=240), 5),
    )
    yield (
        "page: a photo's annotations",
        time_operation(lambda round_index: daemon.call_api(f"photos/{round_index + 1}"), 11),
    )
    yield (
        "page: a new thumbnail of a small photo",
        time_operation(lambda round_index: daemon.fetch_bytes(f"photos/{round_index + 1}/jpeg"), 11),
    )
    yield "page: every concept's card", time_operation(lambda _: daemon.call_api("concepts"), 3)
    yield "page: the folders", time_operation(lambda _: daemon.call_api("folders"), 3)
    yield "page: the status", time_operation(lambda _: daemon.call_api("status"), 11)
    new_concept, suggestions = (
        daemon.call_api("concepts", {"add": "zq4"})["name"],
        daemon.search_photo_ids(text="a cow", threshold="false", limit=1),
    )

    def submit_labels(round_index: int) -> None:
        """The daemon trains the concept concurrently, and competes for the cores."""
        daemon.call_api(
            "labels",
            [{"concept": new_concept, "photo": photo, "present": round_index % 3 != 2} for photo in suggestions[:2]],
        )
        daemon.search_photo_ids(concept=new_concept, show="best", limit=8)
        suggestions[:] = daemon.search_photo_ids(concept=new_concept, show="questions", limit=12)

    yield "page: an answer, then new matches and questions", time_operation(submit_labels, 9)
    daemon.wait_until_idle()


def measure_rows(program: Program, directory: Path, new_photo: Path) -> Rows:
    concept, inbox = list_concepts_by_frequency(program, directory)[0], program.home / "inbox"
    inbox.mkdir()
    program.run("index", inbox)
    with program.run_daemon() as daemon:
        daemon.wait_until_idle()
        time.sleep(IDLE_WAIT_SECONDS)
        idle_usage = (
            f"{read_resident_megabytes(daemon.pid):.0f} MB, {100 * daemon.measure_cpu_share(20):.2f}% of a core"
        )
        yield "daemon: idle", idle_usage

        def add_photo(_: int) -> None:
            copy = shutil.copy(new_photo, inbox)
            wait_until(lambda: program.query_column("SELECT 1 FROM annotations WHERE path = ?", str(copy)))

        yield "daemon: a new photo is annotated", time_operation(add_photo)
        daemon.wait_until_idle()
        training_time_query = f"SELECT learned_at FROM concepts WHERE name = '{SYNTHETIC_CONCEPTS[0]}'"
        previous_time = program.query_column(training_time_query)

        def add_negative_label(_: int) -> None:
            program.run("label", SYNTHETIC_CONCEPTS[0], "--no", inbox / new_photo.name)
            wait_until(lambda: program.query_column(training_time_query) != previous_time)

        yield "daemon: a label is learned and published", time_operation(add_negative_label)
        daemon.wait_until_idle()
        yield from measure_web_api(daemon, concept)
        # Retrains a concept that uses every descriptor while the search cache is loaded, to reach peak memory.
        program.run("label", SYNTHETIC_CONCEPTS[2], "--no", inbox / new_photo.name)
        daemon.wait_until_idle()
        yield "daemon: peak memory in all of this, with its workers", f"{daemon.peak_megabytes:.0f} MB"
