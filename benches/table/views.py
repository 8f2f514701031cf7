"""Benchmarks of the views in the `sqlite3` shell. Each timing includes process startup and schema parsing."""

import subprocess

from commands import SYNTHETIC_CONCEPTS
from program import Program, Rows, time_operation

DATED_ANNOTATIONS = "annotations a JOIN photos p ON p.id = a.photo_id"
QUERIES = {
    "`annotations`: 100 of the commonest concept, the surest first": (
        "SELECT * FROM annotations WHERE concept = '{concept}' ORDER BY confidence DESC LIMIT 100"
    ),
    "`annotations`: 100 of it, by `photo_id`": (
        "SELECT * FROM annotations WHERE concept = '{concept}' AND photo_id > {photo} ORDER BY photo_id LIMIT 100"
    ),
    "`annotations`: a photo's, by id": "SELECT * FROM annotations WHERE photo_id = {photo}",
    "`annotations`: a photo's, by path": "SELECT * FROM annotations WHERE path = '{path}'",
    "`annotations`: 100 from a date on": f"SELECT a.* FROM {DATED_ANNOTATIONS} WHERE taken_at >= '2019-07' ORDER BY taken_at LIMIT 100",
    "`annotations`: the 100 newest": f"SELECT a.* FROM {DATED_ANNOTATIONS} ORDER BY taken_at DESC LIMIT 100",
    "`annotations`: the 100 newest of the commonest concept": (
        f"SELECT a.* FROM {DATED_ANNOTATIONS} WHERE concept = '{{concept}}' ORDER BY taken_at DESC LIMIT 100"
    ),
    "the same with `+concept`": f"SELECT a.* FROM {DATED_ANNOTATIONS} WHERE +concept = '{{concept}}' ORDER BY taken_at DESC LIMIT 100",
    "`labels`, `features`, `expert_scores` and `block_annotations` of a photo": ";".join(
        f"SELECT * FROM {view} WHERE photo_id = {{photo}}"
        for view in ["labels", "features", "expert_scores", "block_annotations"]
    ),
    "`block_annotations`: 100 of a concept": f"SELECT * FROM block_annotations WHERE concept = '{SYNTHETIC_CONCEPTS[1]}' LIMIT 100",
    "`concepts`, `fusion_weights`, `metric_weights` and `problems`, whole": ";".join(
        f"SELECT * FROM {view}" for view in ["concepts", "fusion_weights", "metric_weights", "problems"]
    ),
}


def time_shell_query(program: Program, query: str) -> str:
    return time_operation(
        lambda _: subprocess.run(["sqlite3", program.database, query], check=True, capture_output=True), 11
    )


def measure_rows(program: Program) -> Rows:
    concept = program.query_column("SELECT concept FROM annotations GROUP BY 1 ORDER BY count(*) DESC")[0]
    photo = program.query_column(
        "SELECT min(photo_id) FROM annotations WHERE photo_id > (SELECT max(id) / 2 FROM photos)"
    )[0]
    path = program.query_column("SELECT path FROM photos WHERE id = ?", photo)[0]
    for name, query in QUERIES.items():
        yield name, time_shell_query(program, query.format(concept=concept, photo=photo, path=path))
