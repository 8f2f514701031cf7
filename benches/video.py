#!/usr/bin/env python3
"""Measures how well moments in videos are found, and how fast videos are indexed.

    benches/video.py moments PHOTOGLOSS DATASET
    benches/video.py speed PHOTOGLOSS PHOTO... [--config FILE]

`moments` makes ten-minute videos of twenty photos from a dataset with boxes, in the format of `fit.py`, and searches for
each photo's largest object. It also searches for the classes that a video lacks.

`speed` makes one-minute 1080p clips that pan over the photos, encoded as a phone does. It compares the CPU time of
indexing one more clip, with all stages and ffmpeg's share, with that of decoding it whole.
"""

import argparse
import csv
import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

SUBJECT_COUNT = 20
SUBJECT_SECONDS = 30
MIN_SUBJECT_AREA = 0.15
MIN_FOUND_COUNT = 18
MAX_DECODE_SHARE = 0.2
SEGMENT_COUNT = 6
CLIP_COUNT = 4


def run_ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, arguments)], check=True)


def concatenate_segments(segments: list[Path], destination: Path) -> None:
    playlist = segments[0].with_suffix(".txt")
    playlist.write_text("".join(f"file {segment.name}\n" for segment in segments))
    run_ffmpeg("-f", "concat", "-i", playlist, "-c", "copy", destination)


def run_photogloss(arguments: argparse.Namespace, directory: Path, *command: object) -> list[Any]:
    config = ["--config", arguments.config] if arguments.config else []
    line = [arguments.photogloss, *config, "--db", directory / "library.db", "--json", *command]
    output = subprocess.run(list(map(str, line)), check=True, capture_output=True, text=True).stdout
    return [json.loads(row) for row in output.splitlines()]


def read_object_areas(dataset: Path) -> dict[Path, dict[str, float]]:
    """Returns the area of each class's largest box in each photo."""
    photos: dict[Path, dict[str, float]] = {}
    with (dataset / "labels.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            areas = photos[dataset / "images" / row["file"]] = {}
            for name, box in (item.split(":") for item in row["objects"].split(",") if item):
                _, _, width, height = map(float, box.split())
                areas[name] = max(areas.get(name, 0), width * height)
    return photos


def select_subjects(photos: dict[Path, dict[str, float]], seed: int) -> dict[str, Path]:
    """Returns photos whose largest object is in none of the others."""
    subjects: dict[str, Path] = {}
    for path, areas in random.Random(seed).sample(sorted(photos.items()), len(photos)):
        name = max(areas, key=areas.__getitem__, default="")
        is_unique = not any(name in photos[other] or subject in areas for subject, other in subjects.items())
        if areas.get(name, 0) >= MIN_SUBJECT_AREA and is_unique and name != "person" and len(subjects) < SUBJECT_COUNT:
            subjects[name] = path
    return subjects


def measure_moments(arguments: argparse.Namespace, directory: Path) -> bool:
    photos, is_passed = read_object_areas(arguments.inputs[0]), True
    for seed in arguments.seeds:
        subjects, library = select_subjects(photos, seed), directory / str(seed) / "videos"
        library.mkdir(parents=True, exist_ok=True)
        if not (library / "clip.mp4").exists():
            segments = [library.parent / f"{index}.mp4" for index in range(len(subjects))]
            for path, segment in zip(subjects.values(), segments):
                filters = "scale=640:480:force_original_aspect_ratio=decrease,pad=640:480:-1:-1,setsar=1,format=yuv420p"
                run_ffmpeg("-loop", 1, "-framerate", 1, "-i", path, "-t", SUBJECT_SECONDS, "-vf", filters, "-g", 4, segment)
            concatenate_segments(segments, library / "clip.mp4")
        run_photogloss(arguments, library.parent, "index", library)
        names = sorted({name for areas in photos.values() for name in areas})
        hits = {name: run_photogloss(arguments, library.parent, "search", name) for name in names}
        missed = [name for index, name in enumerate(subjects)
                  if [hit["video_offset_seconds"] // SUBJECT_SECONDS for hit in hits[name]] != [index]]
        absent = [name for name in names if not any(name in photos[path] for path in subjects.values())]
        wrong = [name for name in absent if hits[name]]
        print(f"seed {seed}: {len(subjects) - len(missed)} of {len(subjects)} found at their time, missing {missed}; "
              f"{len(wrong)} of {len(absent)} absent classes match: {wrong}")
        is_passed &= len(subjects) - len(missed) >= MIN_FOUND_COUNT
    return is_passed


def measure_child_seconds(operation: Callable[[], object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    operation()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure_speed(arguments: argparse.Namespace, directory: Path) -> bool:
    segments = [directory / f"{index}.mp4" for index in range(SEGMENT_COUNT)]
    for index, segment in enumerate(segments):
        pan = "scale=2880:2160,format=yuv420p,loop=-1:1,setpts=N/30/TB,crop=1920:1080:80*t:500+60*sin(3*t),noise=alls=6:allf=t"
        if not segment.exists():
            run_ffmpeg("-i", arguments.inputs[index % len(arguments.inputs)], "-vf", pan, "-t", 10, "-r", 30,
                       "-preset", "superfast", "-b:v", "17M", "-g", 30, "-map_metadata", -1, segment)
    shutil.rmtree(directory / "run", ignore_errors=True)
    library = directory / "run" / "videos"
    library.mkdir(parents=True)

    def index_clips(indices: range) -> float:
        for index in indices:
            concatenate_segments(segments[index:] + segments[:index], library / f"{index}.mp4")
        return measure_child_seconds(lambda: run_photogloss(arguments, library.parent, "index", library))

    shutil.copy(arguments.inputs[0], library)
    index_clips(range(0))
    # The difference cancels what a process pays once, such as loading the models.
    first_seconds = index_clips(range(1))
    clip_seconds = (index_clips(range(1, 1 + CLIP_COUNT)) - first_seconds) / (CLIP_COUNT - 1)
    decode_seconds = measure_child_seconds(lambda: run_ffmpeg("-threads", 1, "-i", library / "0.mp4", "-f", "null", "-"))
    print(f"decoding: {decode_seconds:.1f} s; indexing one more clip: {clip_seconds:.1f} s, {clip_seconds / decode_seconds:.2f} "
          f"of that; a whole `index` for one clip: {first_seconds:.1f} s, {first_seconds / decode_seconds:.2f}")
    return clip_seconds < MAX_DECODE_SHARE * decode_seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["moments", "speed"])
    parser.add_argument("photogloss", type=Path)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--work-directory", type=Path, help="keeps the videos for later runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        directory = arguments.work_directory or Path(temporary)
        directory.mkdir(parents=True, exist_ok=True)
        return 0 if {"moments": measure_moments, "speed": measure_speed}[arguments.part](arguments, directory) else 1


if __name__ == "__main__":
    sys.exit(main())
