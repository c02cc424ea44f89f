"""Reading detections that any program made."""

from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from handnet.errors import HandnetError
from handnet.files import read_json
from handnet.structures import Detections, Sample, from_xywh

Extent = Annotated[float, Field(ge=0)]


class Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    file_name: str
    bbox: tuple[float, float, Extent, Extent]
    score: float


def read_detections(path: Path, samples: list[Sample]) -> list[Detections]:
    """Each sample's detections. A `file_name` may have more or fewer folders than the sample's."""
    try:
        entries = TypeAdapter(list[Entry]).validate_python(read_json(path))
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
        found[names[0]].append((*from_xywh(entry.bbox), entry.score))
    tables = (np.array(found[sample.name]).reshape(-1, 5) for sample in samples)
    return [Detections(table[:, :4], table[:, 4]) for table in tables]


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


def _end_alike(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    return all(a == b for a, b in zip(reversed(first), reversed(second), strict=False))
