"""Telling the kinds of `source` apart, without touching any."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from handnet.errors import HandnetError

REMOTE_SCHEMES = ("http://", "https://", "s3://")
GENERATED = ("generated:oxford", "generated:egohands", "generated:viva")
GENERATED_NOTICE = "GENERATED.txt"  # marks a dataset of drawn images
ARCHIVE_ENDING = re.compile(r"(\.(zip|tar|tgz|gz|bz2|xz))+$", re.IGNORECASE)


def is_remote(source: str) -> bool:
    return source.startswith(REMOTE_SCHEMES)


def local_path(source: str) -> Path | None:
    if is_remote(source) or source in GENERATED:
        return None
    if "://" in source or source.startswith("generated:"):
        known = ", ".join(REMOTE_SCHEMES + GENERATED)
        raise HandnetError(f"{without_secrets(source)} is neither a path nor one of {known}")
    return Path(source).expanduser()


def check_mirrors(sources: Sequence[str], sha256: str | None) -> None:
    """Only one of a list is used, so refuse what looks like several datasets."""
    own = [local_path(source) for source in sources if not is_remote(source)]
    has_folder = any(path is None or path.is_dir() for path in own)
    if len(sources) > 1 and (has_folder or (len(own) > 1 and not sha256)):
        raise HandnetError(
            "a list names mirrors of one archive, and only the first that works would be trained "
            "on. To train on several datasets, list them in `sources`"
        )


def name_of(source: str) -> str:
    """The source's own name, in a form that a registered model may have."""
    path = local_path(source)
    name = Path(
        os.path.normpath(path.absolute()) if path else unquote(without_secrets(source))
    ).name
    name = ARCHIVE_ENDING.sub("", name)
    return re.sub(r"[^\w.-]+", "-", unicodedata.normalize("NFC", name)).strip(".-") or "own"


def without_secrets(source: str) -> str:
    """An address that is safe to print and log: no password, and no signature in its query."""
    if "://" not in source:
        return source
    parts = urlsplit(source)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
