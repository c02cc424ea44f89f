"""A teacher's labels for its student. They are cached, so it sees each picture once."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from handnet.data.dataset import read_dataset
from handnet.data.splits.similarity import Thumbnails
from handnet.errors import HandnetError
from handnet.images import examine_image, load_image
from handnet.labelling.ensemble import Ensemble, not_among
from handnet.labelling.folder import PREFIX
from handnet.labelling.label import BATCH, label_into, media_in
from handnet.models.model_config import ModelConfig
from handnet.structures import Dataset, Hand, Labeller, Sample
from handnet.utils.files import read_json, write_json
from handnet.utils.progress import with_progress


@dataclass(frozen=True)
class Teacher:
    ensemble: Ensemble
    cache: Path  # of this model and these views alone

    @property
    def config(self) -> ModelConfig:
        return self.ensemble.detector.engine.config

    def fill_in(self, dataset: Dataset) -> Dataset:
        """Add the hands that the training images' labels lack. Its attributes are left out."""
        samples = dataset.splits["train"]
        filled = [
            replace(sample, hands=sample.hands + not_among(hands, sample.boxes))
            for sample, hands in zip(samples, self._hands_in(samples), strict=True)
        ]
        earlier = dataset.labeller or Labeller({}, fills_in=True)
        labeller = earlier._replace(trained_on=earlier.trained_on | self.config.terms)
        return replace(dataset, splits=dataset.splits | {"train": filled}, labeller=labeller)

    def label(self, name: str, paths: list[Path], held_out: list[Sample]) -> Dataset:
        """Pictures and videos as a training split, without copies of the `held_out` images."""
        out = self.cache / "labelled"
        outcome = label_into(out, self.ensemble, media_in([*map(str, paths)], out))
        if outcome.problems:
            raise HandnetError("\n  ".join(["some files cannot be read:", *outcome.problems]))
        wanted = {
            image["file_name"].removeprefix(PREFIX)
            for image in read_json(out / "train.json")["images"]
            if image["origin"].partition(":")[0] in outcome.files
        }
        dataset = read_dataset(out)
        samples = [sample for sample in dataset.splits["train"] if sample.name in wanted]
        is_copy = _thumbnails(samples).are_copies(_thumbnails(held_out))
        if is_copy.any():
            print(f"Left out copies of validation or test images: {is_copy.sum():,}.")
        kept = [sample for sample, leaks in zip(samples, is_copy, strict=True) if not leaks]
        return replace(dataset, name=name, splits=dataset.splits | {"train": kept})

    def _hands_in(self, samples: list[Sample]) -> Iterator[list[Hand]]:
        path = self.cache / "filled-in.json"
        known = read_json(path) if path.exists() else {}
        new = with_progress([s for s in samples if s.fingerprint not in known], "Filling in")
        try:
            while batch := [*islice(new, BATCH)]:
                labels = self.ensemble.label([load_image(sample.path) for sample in batch])
                for sample, (hands, _) in zip(batch, labels, strict=True):
                    known[sample.fingerprint] = [(hand.box, hand.ignored) for hand in hands]
        finally:
            write_json(path, known, indent=None)
        for sample in samples:
            yield [Hand(tuple(box), ignored=ignored) for box, ignored in known[sample.fingerprint]]


def _thumbnails(samples: list[Sample]) -> Thumbnails:
    with ThreadPoolExecutor() as pool:
        return Thumbnails.of([*pool.map(examine_image, (sample.path for sample in samples))])
