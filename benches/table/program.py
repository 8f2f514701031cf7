"""Runs and times the photogloss binary on one database."""

import http.client
import json
import sqlite3
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode, urlsplit

# Each row is a measurement's name and its formatted value.
Rows = Iterator[tuple[str, str]]


def measure_seconds(operation: Callable[[int], object], rounds: int = 1) -> float:
    """Returns the median duration of `operation`, which receives the round index."""
    times = []
    for round_index in range(rounds):
        start_time = time.perf_counter()
        operation(round_index)
        times.append(time.perf_counter() - start_time)
    return median(times)


def format_duration(elapsed: float) -> str:
    return f"{elapsed:.1f} s" if elapsed >= 0.9995 else f"{1000 * elapsed:.{0 if elapsed >= 0.00995 else 1}f} ms"


def time_operation(operation: Callable[[int], object], rounds: int = 1) -> str:
    return format_duration(measure_seconds(operation, rounds))


def wait_until(condition: Callable[[], object], poll_interval: float = 0.02) -> None:
    deadline = time.monotonic() + 3600
    while not condition():
        assert time.monotonic() < deadline, "timed out after 3600 s"
        time.sleep(poll_interval)


def read_resident_megabytes(pid: int) -> float:
    """Returns the RSS of `pid` and its descendants. Shared pages are counted once per process."""
    with suppress(OSError):
        own_megabytes = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 1e6
        child_lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
        return own_megabytes + sum(read_resident_megabytes(int(child)) for child in " ".join(child_lists).split())
    return 0


class MonitoredProcess(subprocess.Popen[bytes]):
    """A process whose RSS is sampled at 20 Hz."""

    def __init__(self, command: list[str]) -> None:
        super().__init__(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.peak_megabytes = 0.0
        threading.Thread(target=self.sample_memory, daemon=True).start()

    def sample_memory(self) -> None:
        while self.poll() is None:
            self.peak_megabytes = max(self.peak_megabytes, read_resident_megabytes(self.pid))
            time.sleep(0.05)

    def wait_for_success(self) -> None:
        assert self.wait() == 0, f"{self.args!r} failed"


class Program:
    def __init__(self, binary: Path, home: Path) -> None:
        self.binary, self.home, self.database = binary, home, home / "bench.db"
        home.mkdir(parents=True, exist_ok=True)
        # The later stages have benchmarks of their own.
        (home / "config.toml").write_text('database = "bench.db"\npage.port = 0\ndisabled_plugins = ["faces", "ocr"]\n')

    def build_command(self, *arguments: object) -> list[str]:
        return [str(argument) for argument in (self.binary, "--config", self.home / "config.toml", *arguments)]

    def run(self, *arguments: object) -> str:
        result = subprocess.run(self.build_command(*arguments), capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def time_command(self, rounds: int, *arguments: object) -> str:
        return time_operation(lambda _: self.run(*arguments), rounds)

    def get_status(self) -> Any:
        return json.loads(self.run("status", "--json"))

    def query_column(self, query: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.database)) as database:
            return [row[0] for row in database.execute(query, values)]

    def copy(self, home: Path) -> "Program":
        copy = Program(self.binary, home)
        with closing(sqlite3.connect(self.database)) as source, closing(sqlite3.connect(copy.database)) as target:
            source.backup(target)
        return copy

    @contextmanager
    def run_daemon(self) -> Iterator["Daemon"]:
        with Daemon(self) as daemon:
            try:
                yield daemon
            finally:
                daemon.terminate()


class Daemon(MonitoredProcess):
    def __init__(self, program: Program) -> None:
        super().__init__(program.build_command("run"))
        wait_until(lambda: self.poll() is not None or program.get_status()["page"])
        self.page_url = urlsplit(program.get_status()["page"])

    def fetch_bytes(self, path: str, body: object = None, **query: object) -> bytes:
        connection = http.client.HTTPConnection(self.page_url.netloc)
        headers = {"Authorization": self.page_url.fragment.replace("secret=", "Bearer ")}
        content = None if body is None else json.dumps(body)
        connection.request("POST" if content else "GET", f"/api/{path}?{urlencode(query)}", content, headers)
        response = connection.getresponse()
        response_body = response.read()
        assert response.status == 200, response_body
        return response_body

    def call_api(self, path: str, body: object = None, **query: object) -> Any:
        return json.loads(self.fetch_bytes(path, body, **query))

    def search_photo_ids(self, **query: object) -> list[int]:
        return [hit["id"] for hit in self.call_api("search", **query)["hits"]]

    def measure_cpu_share(self, period: float) -> float:
        def read_cpu_nanoseconds() -> int:
            total = 0
            for thread in Path(f"/proc/{self.pid}/task").glob("*/schedstat"):
                with suppress(OSError):
                    total += int(thread.read_text().split()[0])
            return total

        start_nanoseconds = read_cpu_nanoseconds()
        time.sleep(period)
        return (read_cpu_nanoseconds() - start_nanoseconds) / 1e9 / period

    def wait_until_idle(self) -> None:
        wait_until(lambda: not ((status := self.call_api("status"))["learning_due"] or status["pending"]), 0.1)
        wait_until(lambda: abs(self.measure_cpu_share(0.5)) < 0.05)
