"""File names that mean one image in every format and on every file system."""

import itertools
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePosixPath

# These break a URL, a list of names or Windows. `a.jpg` as a stem would be taken for a file.
UNSAFE = re.compile(r'[\s\x00-\x1f/\\:*?"<>|#%]|^\.|\.(?=(jpg|png)$)', re.IGNORECASE)
# The stems of a dataset's other text files, which would pass for such an image's labels.
RESERVED = ("train", "val", "test", "classes", "labels", "names", "labelmap", "generated")
MAX_BYTES = 200  # file systems take 255


def unique_stems(names: Sequence[str]) -> list[str]:
    """Without folders or suffixes, since YOLO and VOC pair an image with its labels by stem."""
    stems = [*map(_flattened, names)]
    wanted, taken = set(map(_folded, stems)), set(RESERVED)
    for place, stem in enumerate(stems):
        if _folded(stem) in taken:
            numbered = (f"{stem}-{number}" for number in itertools.count(2))
            stems[place] = next(other for other in numbered if _folded(other) not in wanted)
        for names_in_use in (wanted, taken):
            names_in_use.add(_folded(stems[place]))
    return stems


def _flattened(name: str) -> str:
    stem = str(PurePosixPath(name).with_suffix(""))
    ending = stem.encode(errors="replace")[-MAX_BYTES:].decode(errors="ignore")
    return UNSAFE.sub("_", ending)


def _folded(stem: str) -> str:
    return unicodedata.normalize("NFKC", stem).casefold()
