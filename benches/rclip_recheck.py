"""Runs rclip's scan for changed files, for `benches/table --recheck`. Needs rclip 3.3.

    python benches/rclip_recheck.py DATABASE DIRECTORY...

The first call inserts every photo into rclip's database with a zero vector. Later calls find nothing
changed, so they need no model.
"""

import sys
from pathlib import Path

from rclip import db, main, model

database_path, *directories = sys.argv[1:]
is_new = not Path(database_path).exists()
database = db.DB(Path(database_path))
for directory in directories:
    for photo in Path(directory).rglob("*.jpg") if is_new else []:
        file_stat = photo.stat()
        row = {"filepath": str(photo), "modified_at": file_stat.st_mtime, "size": file_stat.st_size, "hash": None}
        database.upsert_image({**row, "vector": bytes(4 * model.Model.VECTOR_SIZE)}, commit=False)
    database.commit()
    main.RClip(model.Model(), database, 8, None).ensure_index(directory)
