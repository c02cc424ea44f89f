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
from handnet.data.model_labelled import find_notice
from handnet.data.splits.across_sources import Part, without_leaks
from handnet.data.splits.copies import thumbnails_of
from handnet.data.splits.similarity import Thumbnails
from handnet.errors import HandnetError
from handnet.structures import SPLITS, Dataset, Source
from handnet.utils.cache import Cache
from handnet.utils.files import digest_json, digest_path, link_file, write_text

THUMBNAILS = "thumbnails.safetensors"
SEAL = ".digest"  # of a finished conversion, whose images can be edited through their links


def convert_mixture(
    entries: dict[str, SourceSettings],
    raw: Path,
    out: Path,
    converted: Path,
    code: str,
    cache: Cache | None = None,
) -> dict[str, Dataset]:
    """`raw` has a folder for each entry. `converted` keeps each one's conversion by that `code`.

    The images are hard links to those in `raw`, so that must be a copy of our own.
    """
    parts, used, digest = {}, set(), cache.digest_path if cache else digest_path
    by_models = {name for name in entries if find_notice(raw / name)}
    is_scorable = any(
        n not in by_models and e.labels.coverage != "none" for n, e in entries.items()
    )
    for name, entry in entries.items():
        settings = entry.data_settings.model_dump(mode="json")
        only_trains = is_scorable and name in by_models  # scores come from people's labels
        identity = [name, settings, digest(raw / name), code, only_trains]
        used.add(kept := converted / digest_json(identity)[:16])
        if (kept / SEAL).exists() and (kept / SEAL).read_text() == digest(kept):
            print(f"{name} is unchanged.")
        else:
            print(f"Converting {name}.", flush=True)
            try:
                _convert(raw / name, entry, kept, only_trains, cache)
            except HandnetError as error:
                raise HandnetError(f"{name}: {error}") from error
            write_text(kept / SEAL, digest(kept))
        parts[name] = _read(kept)
    for stale in set(converted.iterdir()) - used:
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


def _convert(
    raw: Path, entry: SourceSettings, folder: Path, only_trains: bool, cache: Cache | None
) -> None:
    found = scan(raw, raw.name, entry, to_train_on=True, among_others=True, cache=cache)
    shutil.rmtree(folder, ignore_errors=True)
    dataset = accepted(found, entry)
    if only_trains:
        joined = [replace(s, name=f"{k}/{s.name}") for k in SPLITS for s in dataset.splits[k]]
        dataset = replace(dataset, splits={"train": joined, "val": [], "test": []})
    write_dataset(dataset, folder, link_file)
    arrays: dict[str, np.ndarray] = {}
    for split, samples in dataset.splits.items():
        thumbnails = thumbnails_of([found.images[sample.path] for sample in samples])
        arrays |= {f"{split} rows": thumbnails.rows, f"{split} areas": thumbnails.areas}
    save_file(arrays, folder / THUMBNAILS)


def _read(folder: Path) -> Part:
    arrays = load_file(folder / THUMBNAILS)
    stored = {split: (arrays[f"{split} rows"], arrays[f"{split} areas"]) for split in SPLITS}
    thumbnails = {s: Thumbnails(r, np.arange(len(r)), areas) for s, (r, areas) in stored.items()}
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
