"""Reading detections that any program made."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from handnet.errors import HandnetError
from handnet.files import read_json
from handnet.structures import Detections, Labels, Sample, from_xywh

Extent = Annotated[float, Field(ge=0)]
Chance = Annotated[float, Field(ge=0, le=1)]


class Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    file_name: str
    bbox: tuple[float, float, Extent, Extent]
    score: float


def read_detections(path: Path, samples: list[Sample]) -> list[Detections]:
    """Each sample's detections. A `file_name` may have more or fewer folders than the sample's."""
    labelled = sorted({name for s in samples for hand in s.hands for name in hand.attributes})
    try:
        entries = _schema(labelled).validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{part!r}]" for part in problem["loc"])
        raise HandnetError(
            f"{path}{place}: {problem['msg']}; expected a list of "
            '{"file_name", "bbox": [x, y, w, h], "score"}'
        ) from None
    by_basename = defaultdict(list)
    for sample in samples:
        by_basename[_parts(sample.name)[-1:]].append(sample.name)
    found = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: -entry.score):
        parts = _parts(entry.file_name)
        names = [name for name in by_basename[parts[-1:]] if _end_alike(_parts(name), parts)]
        if len(names) != 1:
            cause = f"could be {names[0]} or {names[1]}" if names else "is not in this split"
            raise HandnetError(f"{path}: the image {entry.file_name} {cause}")
        found[names[0]].append(entry)
    reported = [name for name in labelled if any(getattr(entry, name) for entry in entries)]
    return [_to_detections(found[sample.name], reported) for sample in samples]


def _schema(attributes: list[str]) -> TypeAdapter[Any]:
    fields: dict[str, Any] = dict.fromkeys(attributes, (str | None, None))
    fields |= {f"{name}_score": (Chance, 1.0) for name in attributes}
    entry = create_model("Entry", __base__=Entry, **fields)
    return TypeAdapter(list[entry])  # type: ignore[valid-type]


def _to_detections(entries: list[Entry], attributes: list[str]) -> Detections:
    labels = {
        name: Labels(
            np.array([getattr(entry, name) or "" for entry in entries], dtype=str),
            np.array([getattr(entry, f"{name}_score") for entry in entries]),
        )
        for name in attributes
    }
    boxes = np.array([from_xywh(entry.bbox) for entry in entries]).reshape(-1, 4)
    return Detections(boxes, np.array([entry.score for entry in entries]), labels)


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", name.strip()).replace("\\", "/")).parts


def _end_alike(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))
