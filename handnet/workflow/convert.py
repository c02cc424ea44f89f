"""The stage `convert`."""

from handnet.data.ingest.convert import convert_dataset
from handnet.data.ingest.mixing import convert_mixture
from handnet.data.mixture import read_phase_data
from handnet.errors import HandnetError
from handnet.structures import Dataset, has_hands
from handnet.utils.files import digest_json, link_file
from handnet.workflow.fingerprints import code_digests
from handnet.workflow.paths import project_cache
from handnet.workflow.phase import Phase
from handnet.workflow.sources import located_sources


def convert(phase: Phase) -> Dataset:
    """Check `paths.raw`, split it, and write it to `paths.dataset` as COCO JSON."""
    phase.watch(raw := phase.paths.raw)
    entries, out, cache = located_sources(phase.own), phase.paths.dataset, project_cache()
    if not phase.own.sources:
        (name,) = entries
        dataset = convert_dataset(
            raw, out, name, phase.own, to_train_on=True, cache=cache, copy=link_file
        )
        _require_hands(dataset, f"{phase.name}.source")
        return dataset
    code = digest_json(code_digests(convert_mixture.__module__))
    parts = convert_mixture(entries, raw, out, out.with_name("converted"), code, cache)
    for name, part in parts.items():
        if not part.splits["train"]:
            raise HandnetError(f"{name} has no image left to train on")
        if entries[name].labels.coverage != "none" and not has_hands(part.splits["train"]):
            raise HandnetError(
                f"{name} has no labelled hand in its train split; "
                "if it shows none, set its labels.coverage to `none`"
            )
    _require_hands(dataset := read_phase_data(out), f"{phase.name}.sources")
    return dataset


def _require_hands(dataset: Dataset, setting: str) -> None:
    for split, samples in dataset.splits.items():
        if not has_hands(samples):
            raise HandnetError(f"{setting} has no labelled hand in its {split} split")
