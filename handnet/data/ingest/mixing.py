"""Converting several sources into one mixture. Each is converted again only when it changes."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from handnet.config.settings import SourceSettings
from handnet.data.dataset import read_dataset, write_dataset
from handnet.data.ingest.classes import CLASS, common_spellings
from handnet.data.ingest.convert import accepted, describe
from handnet.data.ingest.scan import scan
from handnet.data.mixture import write_mixture
from handnet.data.splits.across_sources import Part, without_leaks
from handnet.data.splits.similarity import Thumbnails
from handnet.errors import HandnetError
from handnet.structures import SPLITS, Dataset, Source
from handnet.utils.files import digest_json, digest_path, replacing

THUMBNAILS = "thumbnails.safetensors"


def convert_mixture(
    entries: dict[str, SourceSettings], raw: Path, out: Path, cache: Path, code: str
) -> dict[str, Dataset]:
    """`raw` has a folder for each entry. `cache` keeps each one's conversion by that `code`."""
    parts, used = {}, set()
    for name, entry in entries.items():
        settings = entry.data_settings.model_dump(mode="json")
        used.add(kept := cache / digest_json([name, settings, digest_path(raw / name), code])[:16])
        if (kept / THUMBNAILS).exists():
            print(f"{name} is unchanged.")
        else:
            print(f"Converting {name}.", flush=True)
            try:
                _convert(raw / name, entry, kept)
            except HandnetError as error:
                raise HandnetError(f"{name}: {error}") from error
        parts[name] = _read(kept)
    for stale in set(cache.iterdir()) - used:
        shutil.rmtree(stale)

    datasets, notes = without_leaks(parts)
    datasets = _with_shared_labels(datasets, entries)
    total = sum(entry.weight for entry in entries.values())
    notes += [
        f"{describe(datasets[name], name)}; {entry.weight / total:.0%} of the crops"
        for name, entry in entries.items()
    ]
    print(*notes, sep="\n")
    sources = (Source(n, e.weight, e.labels.coverage != "some") for n, e in entries.items())
    write_mixture({source: datasets[source.name] for source in sources}, out)
    return datasets


def _convert(raw: Path, entry: SourceSettings, folder: Path) -> None:
    found = scan(raw, raw.name, entry, to_train_on=True, among_others=True)
    shutil.rmtree(folder, ignore_errors=True)
    write_dataset(dataset := accepted(found, entry), folder)
    arrays: dict[str, np.ndarray] = {}
    for split, samples in dataset.splits.items():
        thumbnails = Thumbnails.of([found.images[sample.path] for sample in samples])
        arrays |= {f"{split} rows": thumbnails.rows, f"{split} areas": thumbnails.areas}
    with replacing(folder / THUMBNAILS) as draft:  # last, since it vouches for the rest
        save_file(arrays, draft)


def _read(folder: Path) -> Part:
    arrays = load_file(folder / THUMBNAILS)
    thumbnails = {s: Thumbnails(arrays[f"{s} rows"], arrays[f"{s} areas"]) for s in SPLITS}
    return Part(read_dataset(folder), thumbnails)


def _with_shared_labels(
    datasets: dict[str, Dataset], entries: dict[str, SourceSettings]
) -> dict[str, Dataset]:
    """Only the attributes that each entry asks for, and one spelling of each class."""
    samples = (s for dataset in datasets.values() for part in dataset.splits.values() for s in part)
    spellings = common_spellings({h.attributes.get(CLASS, "") for s in samples for h in s.hands})

    def relabelled(dataset: Dataset, wanted: tuple[str, ...] | None) -> Dataset:
        def labels(known: dict[str, str]) -> dict[str, str]:
            known = known | ({CLASS: spellings[known[CLASS]]} if CLASS in known else {})
            return {name: v for name, v in known.items() if wanted is None or name in wanted}

        splits = {
            split: [
                replace(
                    s, hands=tuple(replace(h, attributes=labels(h.attributes)) for h in s.hands)
                )
                for s in part
            ]
            for split, part in dataset.splits.items()
        }
        return replace(dataset, splits=splits)

    return {name: relabelled(datasets[name], entry.attributes) for name, entry in entries.items()}
