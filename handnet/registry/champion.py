"""Deciding whether a version becomes the champion."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from handnet.evaluation.held_out import unseen_by
from handnet.evaluation.sources import Metrics, of_each_source
from handnet.inference.torch_engine import TorchEngine
from handnet.models.heads.attributes import kept_values
from handnet.models.model_folder import read_config
from handnet.registry.aliases import CHAMPION, holder, move_alias
from handnet.registry.store import Store, address_of
from handnet.structures import Attributes, Sample, has_hands
from handnet.training.history import accuracies, mean_precision, rank, score
from handnet.training.validation import validate

MAP_TAG, METRICS_TAG, DATA_TAG = "val.mAP", "val.metrics", "val.digest"
COLLAPSE = 0.8, 5.0  # on one source: under this fraction of the champion's mAP, and by these points


@dataclass(frozen=True)
class Validation:
    """A model's metrics on some validation data, and that data, for scoring its rival."""

    metrics: Metrics  # named as in MLflow: `val/mAP`, `val/side_accuracy`
    digest: str
    samples: list[Sample]
    device: str = "auto"


def challenge_champion(store: Store, version: ModelVersion, validation: Validation) -> None:
    """Move @champion to a version that scores higher on the same data, and tells no less."""
    name, number = version.name, holder(store, version.name, CHAMPION)
    own = f"version {version.version} has validation {_figures(validation.metrics)}"
    if number is None:
        wins, reason = True, f"{own}, and there was no champion"
    elif number == str(version.version):
        wins, reason = False, own
    elif version.tags.get(DATA_TAG) == validation.digest:  # so an alias moved by hand stays put
        wins, reason = False, f"version {version.version} has been judged on this data before"
    else:
        with tempfile.TemporaryDirectory() as scratch:
            champion = store.client.get_model_version(name, number)
            wins, reason = _compare(store, version, champion, validation, Path(scratch))
    if wins:
        move_alias(store, name, CHAMPION, version.version)
    _record(store, version, validation.metrics, validation.digest)
    outcome = f"moves to version {version.version}" if wins else f"stays at version {number}"
    print(f"{name}@{CHAMPION} {outcome}: {reason}.")


def _compare(
    store: Store,
    version: ModelVersion,
    champion: ModelVersion,
    validation: Validation,
    scratch: Path,
) -> tuple[bool, str]:
    folders = [store.pull(address_of(v), scratch / str(v.version)) for v in (version, champion)]
    configs = [*map(read_config, folders)]
    has = f"version {version.version} has validation"
    if lacking := _lacking(configs[0].attributes, configs[1].attributes):
        return False, f"{has} {_figures(validation.metrics)}, but it does not tell {lacking}"

    samples = unseen_by(configs, validation.samples)
    if seen := len(validation.samples) - len(samples):
        if not has_hands(samples):
            return (
                False,
                "one of the two has trained on the validation images; use `handnet promote`",
            )
        print(
            f"One of the two has trained on {seen:,} validation images, so both are scored without."
        )
        own, rival = (_measure(folder, samples, validation.device) for folder in folders)
    elif champion.tags.get(DATA_TAG) == validation.digest and METRICS_TAG in champion.tags:
        own, rival = validation.metrics, json.loads(champion.tags[METRICS_TAG])
    else:
        print(f"{address_of(champion)} is scored on this validation data first.")
        own, rival = validation.metrics, _measure(folders[1], samples, validation.device)
        _record(store, champion, rival, validation.digest)
    # An attribute that only one of them tells must not count against it.
    own, rival = ({key: metrics[key] for key in own if key in rival} for metrics in (own, rival))
    reason = f"{has} {_figures(own)}, against {_figures(rival)} for version {champion.version}"
    if collapses := _collapses(own, rival):
        return False, f"{reason}, and its mAP falls {collapses}"
    return rank(own) > rank(rival), reason


def _collapses(own: Metrics, rival: Metrics) -> str:
    """In words."""
    (fraction, points), before = COLLAPSE, of_each_source(rival, "mAP", "val/")
    return " and ".join(
        f"on {name} from {before[name]:.2f} to {now:.2f}"
        for name, now in of_each_source(own, "mAP", "val/").items()
        if now < min(fraction * before[name], before[name] - points)
    )


def _lacking(offered: Attributes, expected: Attributes) -> str:
    """What the champion's users would lose, in words."""
    lost = {
        name: [
            v for n, v in enumerate(values) if n not in kept_values(values, offered.get(name, ()))
        ]
        for name, values in expected.items()
    }
    return " or ".join(f"{name} ({', '.join(values)})" for name, values in lost.items() if values)


def _measure(folder: Path, samples: list[Sample], device: str) -> Metrics:
    metrics = validate(TorchEngine.load(folder, device).model, samples).metrics
    return {f"val/{name}": value for name, value in metrics.items()}


def _figures(metrics: Metrics) -> str:
    text = f"mAP {mean_precision(metrics):.2f}"
    if shares := [f"{name} {value:.1f}%" for name, value in accuracies(metrics).items()]:
        return f"score {score(metrics):.2f} ({' × '.join([text, *shares])})"
    return text


def _record(store: Store, version: ModelVersion, metrics: Metrics, digest: str) -> None:
    """The digest goes last, since it vouches for the others."""
    tags = {MAP_TAG: repr(metrics["val/mAP"]), METRICS_TAG: json.dumps(metrics), DATA_TAG: digest}
    for key, value in tags.items():
        if version.tags.get(key) != value:
            store.client.set_model_version_tag(version.name, version.version, key, value)
