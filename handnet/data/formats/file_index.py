"""The files of a source, and which image a label means."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from handnet.data.formats.paths import (
    Parts,
    pairing_key,
    parts_of,
    shared_start,
    split_of_folders,
    split_of_list,
    split_of_words,
    without_suffix,
)
from handnet.data.formats.signatures import tool_of
from handnet.errors import HandnetError
from handnet.images import IMAGE_SUFFIXES
from handnet.utils.files import list_files

MASK_FOLDERS = {"segmentationclass", "segmentationobject", "masks"}
# These hold masks only if an image elsewhere has the same name: `mask` may also be a class.
LAYER_FOLDER = re.compile(
    r"(\w+[-_ ])?(masks?|segs?|segmentations?|depths?|depth[-_ ]?maps?|gt|ground[-_ ]?truth)"
)


class FileIndex:
    """No label can name a file outside it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.parts = {path: self._parts_of(path) for path in list_files(root)}
        pictures = self.with_suffix(*IMAGE_SUFFIXES)
        self.masks = self._masks_among(pictures)
        self.images = [path for path in pictures if path not in self.masks]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [path for path, parts in self.parts.items() if parts[-1].endswith(suffixes)]

    def written_by(self, tool: str | None, *suffixes: str) -> list[Path]:
        """None asks for the files that show no tool's signature."""
        return [path for path in self.with_suffix(*suffixes) if self.tools.get(path) == tool]

    @cached_property
    def tools(self) -> dict[Path, str]:
        return {path: tool for path in self.parts if (tool := tool_of(path))}

    def name(self, path: Path) -> str:
        return name_in(self.root, path)

    def split_of(self, *paths: Path) -> str | None:
        """By the folders of the first that lies in a split's."""
        folders = [self.parts[path][:-1] for path in paths]
        named = chain(map(split_of_folders, folders), map(self._loosely_named.get, folders))
        return next(filter(None, named), None)

    def twins(self, label: Path) -> list[Path]:
        """The images of the same name beside a label file, or in the matching folder."""
        return self._by_pairing_key.get(pairing_key(self.parts[label]), [])

    def namesakes(self, label: Path) -> list[Path]:
        return self._by_ending.get(without_suffix(self.parts[label][-1:]), [])

    def image_of(self, label: Path, reference: str = "") -> Path:
        """That of a file with one image's labels. Its own name counts for more than one in it."""
        if twins := self.twins(label):
            return self._only(twins, label, reference or label.stem)
        if reference and (self._candidates(reference) or not self.namesakes(label)):
            return self.find(reference, label)
        return self._only(self.namesakes(label), label, label.stem)

    def find(self, reference: str, label: Path) -> Path:
        """The image whose path ends most like one that a label file gives."""
        candidates = self._candidates(reference)
        if len(candidates) > 1:  # spare the pr_curve where a thousand videos each have a 0001.jpg
            beside = pairing_key((*self.parts[label][:-1], *parts_of(reference)))
            candidates = self._by_pairing_key.get(beside, candidates)
        return self._only(candidates, label, reference)

    def forget_lookups(self) -> None:
        """Free the tables that find a label's image. They are built again if need be."""
        for table in ("_by_ending", "_by_pairing_key"):
            vars(self).pop(table, None)

    def _parts_of(self, path: Path) -> Parts:
        """With the path's own name if that is the same, which saves a copy of it."""
        parts = parts_of(self.name(path))
        return (*parts[:-1], path.name) if parts[-1:] == (path.name,) else parts

    def _candidates(self, reference: str) -> list[Path]:
        written, decoded = parts_of(reference), parts_of(unquote(reference))
        for parts in (written, decoded, without_suffix(written)):
            for start in range(len(parts)):
                if found := self._by_ending.get(parts[start:]):
                    return found
        return []

    def _only(self, candidates: list[Path], label: Path, reference: str) -> Path:
        if not candidates:
            raise HandnetError(f"there is no image {reference}")
        if len(candidates) == 1:
            return candidates[0]
        own, name = self.parts[label], PureWindowsPath(reference).name
        split = split_of_folders(parts_of(reference)[:-1]) or split_of_list(own)
        beside = (*own[:-1], *parts_of(reference))

        def fit(image: Path) -> tuple[int, ...]:
            parts = self.parts[image]
            return (
                parts == beside,
                split is not None and self.split_of(image) == split,
                shared_start(parts[:-1], own[:-1]),
                shared_start(pairing_key(parts)[:-1], pairing_key(own)),
                name in (image.name, image.stem),
            )

        best, second, *_ = sorted(candidates, key=fit, reverse=True)
        if fit(best) == fit(second):
            raise HandnetError(f"{reference} could be {self.name(best)} or {self.name(second)}")
        return best

    def _masks_among(self, pictures: list[Path]) -> set[Path]:
        def is_layer(path: Path) -> bool:
            is_lossless = not self.parts[path][-1].endswith((".jpg", ".jpeg"))
            return is_lossless and any(map(LAYER_FOLDER.fullmatch, self.parts[path][:-1]))

        layers = set(filter(is_layer, pictures))
        stems = {path.stem for path in pictures if path not in layers} if layers else set()
        masks = {path for path in layers if path.stem in stems}
        return masks | {path for path in pictures if not MASK_FOLDERS.isdisjoint(self.parts[path])}

    @cached_property
    def _loosely_named(self) -> dict[Parts, str | None]:
        """Folders such as `hands_test` count where they set images apart, and not as a wrapper."""
        folders = {self.parts[image][:-1] for image in self.images}
        shared = shared_start(min(folders, default=()), max(folders, default=()))
        return {
            parts: next(filter(None, map(split_of_words, reversed(parts[shared:]))), None)
            for parts in folders
        }

    @cached_property
    def _by_ending(self) -> dict[Parts, list[Path]]:
        return _grouped(
            (parts[start:], image)
            for image in self.images
            for parts in (self.parts[image], without_suffix(self.parts[image]))
            for start in range(len(parts))
        )

    @cached_property
    def _by_pairing_key(self) -> dict[Parts, list[Path]]:
        return _grouped((pairing_key(self.parts[image]), image) for image in self.images)


def name_in(root: Path, path: Path) -> str:
    return "/".join(path.parts[len(root.parts) :])


def _grouped(pairs: Iterator[tuple[Parts, Path]]) -> dict[Parts, list[Path]]:
    groups = defaultdict(list)
    for key, path in pairs:
        groups[key].append(path)
    return groups
