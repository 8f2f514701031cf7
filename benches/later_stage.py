"""Times one later stage of `photogloss index`, for faces.py and ocr.py."""

import argparse
import json
import resource
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

RUN_COUNT = 3


def add_product_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photogloss")
    parser.add_argument("model_dir", type=Path)
    parser.add_argument("photos", type=Path, nargs="+", help="JPEG files with distinct names")
    parser.add_argument("--plugin-dir", default="")
    parser.add_argument("--cache-dir", default="")
    parser.add_argument("--disable", action="append", default=[], metavar="PLUGIN", help="another plugin to leave out")


class Product:
    """A temporary database of one directory's photos."""

    def __init__(self, arguments: argparse.Namespace, directory: Path, plugin_name: str) -> None:
        self.arguments, self.library, self.plugin_name = arguments, directory / "library", plugin_name
        self.library.mkdir(parents=True)
        self.database = directory / "database" / "photogloss.db"

    def run_index(self, disabled_plugins: list[str]) -> float:
        """Returns the CPU seconds of the program and its workers."""
        config = self.library.parent / "config.toml"
        settings = {"database": str(self.database), "threads": 1,
                    "disabled_plugins": [*self.arguments.disable, *disabled_plugins],
                    "plugin_dir": self.arguments.plugin_dir, "cache_dir": self.arguments.cache_dir,
                    f"plugins.{self.plugin_name}.model_dir": str(self.arguments.model_dir.resolve())}
        config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([self.arguments.photogloss, "--config", config, "index", self.library],
                       check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def measure_stage_seconds(self, run_count: int = RUN_COUNT) -> float:
        """Returns the minimum time of `index` on a library that lacks only the plugin's results."""
        self.run_index([self.plugin_name])
        # A keyword in a photo would add the training of its concept to the time.
        for (concept,) in self.query_rows("SELECT DISTINCT concept FROM labels"):
            subprocess.run([self.arguments.photogloss, "--db", self.database, "concepts", "remove", concept],
                           check=True, capture_output=True)
        backup = shutil.copytree(self.database.parent, self.library.parent / "backup")
        seconds = []
        for _ in range(run_count):
            shutil.rmtree(self.database.parent)
            shutil.copytree(backup, self.database.parent)
            seconds.append(self.run_index([]))
        return min(seconds)

    def query_rows(self, sql: str) -> list[Any]:
        with closing(sqlite3.connect(self.database)) as connection:
            return connection.execute(sql).fetchall()


def measure_fixed_seconds(product: Product) -> float:
    """One blank photo shows the cost of starting, and of training again with new descriptors."""
    baseline = Product(product.arguments, product.library.parent / "baseline", product.plugin_name)
    cv2.imwrite(str(baseline.library / "blank.jpg"), np.zeros((8, 8, 3), np.uint8))
    return baseline.measure_stage_seconds()
