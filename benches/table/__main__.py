"""Prints the tables of docs/performance.md. Needs Linux, numpy and the sqlite3 shell.

    cargo build --release && python3 benches/table PHOTOS CAMERA

Libraries that are larger than PHOTOS are padded with synthetic photos. A million take 15 GB of disk.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import commands
import serving
import synthetic
import throughput
import views
from program import Program, Rows, time_operation

PARTS = ["indexing", "reading", "learning", "views", "searching", "serving", "leaving"]


def prepare_library(real_library: Program, photos: Path, size: int, home: Path) -> tuple[Program, Path]:
    """Returns a library of `size` photos and the directory of its real ones. An existing library is reused."""
    program, files = Program(real_library.binary, home), sorted(photos.rglob("*.jpg"))
    directory = photos if size >= len(files) else home / "photos"
    if not program.database.exists():
        if directory == photos:
            synthetic.add_photos(real_library.copy(home), home / "synthetic", size - len(files))
        else:
            directory.mkdir()
            for index in range(size):
                shutil.copy(files[index * len(files) // size], directory / f"{index}.jpg")
        elapsed = time_operation(lambda _: program.run("index", directory))
        print(f"{size:,} photos are ready after {elapsed}", file=sys.stderr)
    return program, directory


def measure_library(program: Program, directory: Path, size: int, options: argparse.Namespace) -> Rows:
    yield "the database", f"{program.database.stat().st_size / 1e6:,.0f} MB"
    if "reading" in options.parts:
        yield from commands.measure_unchanged_index(program, options.recheck)
        yield from commands.measure_read_commands(program, directory)
        yield from commands.measure_stacking(program)
    if "learning" in options.parts:
        yield from commands.measure_training(program, directory)
        yield from commands.measure_labelling(program, directory)
    if "views" in options.parts:
        yield from views.measure_rows(program)
    if "searching" in options.parts:
        yield from serving.measure_searches(program, directory)
    if "serving" in options.parts:
        yield from serving.measure_rows(program, directory, min(options.camera.iterdir()))
    assert program.get_status()["photos"] >= size, (
        "a costly descriptor was selected, which synthetic photos cannot have"
    )
    if "leaving" in options.parts:
        yield from commands.measure_eval_export_and_removal(program)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="2,000 or more real *.jpg, of any size")
    parser.add_argument("camera", type=lambda path: Path(path).resolve(), help="200 or more different camera JPEGs")
    parser.add_argument(
        "--peer", action="append", default=[], help="a command that indexes its last argument; repeatable"
    )
    parser.add_argument("--recheck", metavar="COMMAND", help="such as 'python benches/rclip_recheck.py'")
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="serving needs learning")
    parser.add_argument("--rounds", type=int, default=3, help="repetitions of the indexing benchmark")
    parser.add_argument("--bin", type=Path, default=Path("target/release/photogloss"))
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="caches the libraries for later runs")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    photos, table = options.photos.resolve(), dict[str, dict[int, str]]()
    with tempfile.TemporaryDirectory() as temporary_directory:
        scratch_directory = Path(temporary_directory)
        library_directory = (options.keep or scratch_directory).resolve()
        real_library = Program(options.bin.resolve(), library_directory / "real")
        real_library.run("index", photos)
        if "indexing" in options.parts:
            print("| | photos a second | memory | photogloss is faster by |\n| --- | --- | --- | --- |")
            for name, results in throughput.measure_rows(
                real_library, photos, options.camera, options.peer, scratch_directory, options.rounds
            ):
                print(f"| {name} | {results} |", flush=True)
        for size in options.sizes:
            template, directory = prepare_library(real_library, photos, size, library_directory / str(size))
            for name, result in measure_library(template.copy(scratch_directory / "copy"), directory, size, options):
                print(f"{size:>9,} {result:>24}  {name}", file=sys.stderr)
                table.setdefault(name, {})[size] = result
            shutil.rmtree(scratch_directory / "copy")
    print("\n| |", *(f"{size:,} |" for size in options.sizes), "\n|" + " --- |" * (1 + len(options.sizes)))
    for name, row in table.items():
        print(f"| {name} |", *(f"{row.get(size, '')} |" for size in options.sizes))


main()
