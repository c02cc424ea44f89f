"""A converted dataset as a source, so that it is checked like any other."""

from collections.abc import Iterator

from handnet.data import dataset
from handnet.data.formats.annotations import Entry, Problems, RawAnnotation
from handnet.data.formats.file_index import FileIndex

NAME = "handnet"
recognises = dataset.recognises


def read(files: FileIndex, problems: Problems) -> Iterator[Entry]:
    for split, samples in dataset.read_dataset(files.root).splits.items():
        for sample in samples:
            where, size = f"{split}.json, {sample.name}", (sample.width, sample.height)
            annotations = [
                RawAnnotation(
                    where,
                    hand.corners or (hand.box[:2], hand.box[2:]),
                    ignored=hand.ignored,
                    attributes=hand.attributes,
                    category_id=str(dataset.CATEGORY["id"]),
                    has_heading=hand.has_heading,
                )
                for hand in sample.hands
            ]
            yield Entry(
                where,
                sample.path,
                split,
                annotations,
                size,
                sample.video,
                sample.name,
                sample.image_id,
            )
