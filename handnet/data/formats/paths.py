"""What the names of files and folders say, on whichever machine they were written."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePath

Parts = tuple[str, ...]
NO_NAMES = ("", ".", "..")

# Folders that part images from labels, and so say nothing about which belong together.
CONTAINERS = re.compile(r"(jpeg|png)?images?|imgs?|labels?|labels?txt|annot(ation)?s?|xmls?|txts?")
SPLIT_WORDS = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "eval": "val",
    "evaluation": "val",
    "dev": "val",
    "test": "test",
    "testing": "test",
    "holdout": "test",
    "heldout": "test",
}
SPLIT_FOLDER = re.compile(
    rf"(?:(?:{CONTAINERS.pattern})[-_ ])?(?P<split>{'|'.join(SPLIT_WORDS)})"
    rf"[-_ ]?(\d*|set|data|dataset|{CONTAINERS.pattern})"
)


def parts_of(path: str | PurePath) -> Parts:
    """Its names, with no regard to letter case, kind of slash or how accents are composed."""
    text = unicodedata.normalize("NFKC", str(path).strip()).casefold()
    folder, _, name = text.replace("\\", "/").rpartition("/")
    return _folders_of(folder) + (name,) * (name not in NO_NAMES)


@lru_cache(4096)  # so that a folder's files share these
def _folders_of(path: str) -> Parts:
    return tuple(name for name in path.split("/") if name not in NO_NAMES)


def without_suffix(parts: Parts) -> Parts:
    if not parts:
        return ()
    stem, _, suffix = parts[-1].rpartition(".")  # as `PurePath.stem`, in a tenth of the time
    return (*parts[:-1], stem) if stem and suffix else parts


def pairing_key(parts: Parts) -> Parts:
    """Equal for `images/val/a.jpg` and `labels/valid/a.txt`."""
    return _pairing_folders(parts[:-1]) + without_suffix(parts[-1:])


@lru_cache(4096)
def _pairing_folders(folders: Parts) -> Parts:
    return tuple(split_of_folders([p]) or p for p in folders if not CONTAINERS.fullmatch(p))


def split_of_folders(folders: Sequence[str]) -> str | None:
    """The innermost that is named after a split decides, since a wrapper may have any name."""
    matches = filter(None, map(SPLIT_FOLDER.fullmatch, reversed(folders)))
    return next((SPLIT_WORDS[match["split"]] for match in matches), None)


def split_of_list(parts: Parts) -> str | None:
    """That of a file with many images' labels, such as `instances_val2017.json`."""
    return split_of_words(PurePath(parts[-1]).stem) or split_of_folders(parts[:-1])


def split_of_words(name: str) -> str | None:
    """The one split that it mentions. COCO's `test-dev` is a test."""
    words = re.findall("[a-z]+", name.replace("test-dev", "test"))
    named = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    return named.pop() if len(named) == 1 else None


def shared_start(first: Parts, second: Parts) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))
