"""Telling the kinds of `source` apart, without touching any."""

from pathlib import Path
from urllib.parse import urlsplit

from handnet.errors import HandnetError

REMOTE_SCHEMES = ("http://", "https://", "s3://")
GENERATED = ("generated:oxford", "generated:egohands")


def is_remote(source: str) -> bool:
    return source.startswith(REMOTE_SCHEMES)


def local_path(source: str) -> Path | None:
    if is_remote(source) or source in GENERATED:
        return None
    if "://" in source or source.startswith("generated:"):
        known = ", ".join(REMOTE_SCHEMES + GENERATED)
        raise HandnetError(f"{without_secrets(source)} is neither a path nor one of {known}")
    return Path(source).expanduser()


def without_secrets(source: str) -> str:
    """An address that is safe to print and log: no password, and no signature in its query."""
    if "://" not in source:
        return source
    parts = urlsplit(source)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
