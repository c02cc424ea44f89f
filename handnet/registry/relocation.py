"""Keeping a project's store whole when its folder is moved or copied.

MLflow stores absolute paths and has no call to change them, so this module alone knows its tables.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


def follow_moved_artifacts(database: Path, experiment: str, artifacts: Path) -> None:
    if not artifacts.is_dir():  # they did not come along, so the old place is the best guess
        return
    with closing(sqlite3.connect(database)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE name = ?"
        found = connection.execute(query, [experiment]).fetchone()
        if not found or found[0] == artifacts.as_uri() or not found[0].startswith("file:"):
            return
        for table, column in PATH_COLUMNS:
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": found[0], "new": artifacts.as_uri()},
            )
