"""What a search may vary: a YAML file of keys, each with a range or a list of choices."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from pydantic import ValidationError

from handnet.config.params import flatten, flatten_keys, override, read_yaml
from handnet.config.settings import PHASES, DataSettings, ModelSettings, PhaseName, Settings
from handnet.config.types import Section
from handnet.errors import HandnetError
from handnet.models.architectures import idle_settings
from handnet.workflow.start_model import saved_structure

Changes = dict[str, Any]  # values by their dotted keys in params.yaml

UNSEARCHABLE = {
    ("compute", "experiment", "format_version", "name", "viva"): "it does not change the result",
    (
        "source",
        "sources",
        "sha256",
        "teacher",
        "teacher_views",
        "unlabelled",
        "unlabelled_share",
        *DataSettings.model_fields,
    ): "all trials must be judged on the same validation data",
}
# A key, the key that switches it off, and the test for "on". A trial settles the switches first.
CONDITIONS: list[tuple[str, str, Callable[[Any], bool]]] = [
    ("model", "start", lambda start: start in (None, "backbone")),
    ("retain", "start", lambda start: start != "backbone"),
    ("loss.adversarial", "loss.reconstruction", bool),
    ("loss.kl", "loss.reconstruction", bool),
    ("loss.reconstruct", "loss.reconstruction", bool),
    ("sampling.patches", "loss.reconstruction", bool),
    ("optimizer.discriminator_rate", "loss.reconstruction", bool),
    ("optimizer.discriminator_rate", "loss.adversarial", bool),
    ("schedule.step_epochs", "schedule.kind", lambda kind: kind == "step"),
    ("schedule.decay", "schedule.kind", lambda kind: kind == "step"),
]


class Range(Section):
    low: float
    high: float
    log: bool = False
    step: float | None = None


@dataclass(frozen=True)
class Dimension:
    distribution: BaseDistribution
    corners: list[Any]  # every choice, or a range's ends and its second value
    choices: list[Any] | None = None  # Optuna draws their index, since a choice may be a list

    def __str__(self) -> str:
        span: Any = self.distribution
        return str(self.choices or f"{span.low} to {span.high}{', log' * span.log}")

    def draw(self, asked: optuna.Trial, key: str) -> Any:
        """A value for the setting. Three digits are plenty, and read well in params.yaml."""
        span: Any = self.distribution
        if self.choices:
            return self.choices[asked.suggest_categorical(key, span.choices)]
        if isinstance(span, IntDistribution):
            return asked.suggest_int(key, span.low, span.high, step=span.step, log=span.log)
        drawn = asked.suggest_float(key, span.low, span.high, step=span.step, log=span.log)
        rounded = float(f"{drawn:.3g}")
        return drawn if self.to_drawn(rounded) is None else rounded

    def to_drawn(self, value: Any) -> Any:
        """None for a value that the dimension does not hold."""
        if self.choices:
            return self.choices.index(value) if value in self.choices else None
        span: Any = self.distribution
        if not isinstance(value, int | float) or not span.low <= value <= span.high:
            return None
        steps = (value - span.low) / span.step if span.step else 0
        return value if abs(steps - round(steps)) < 1e-9 else None


@dataclass(frozen=True)
class Space:
    settings: Settings  # the present ones
    phase: PhaseName
    dimensions: dict[str, Dimension]
    saved_structures: dict[str, ModelSettings] = field(default_factory=dict)  # by `finetune.start`

    @classmethod
    def load(cls, path: Path, settings: Settings, phase: PhaseName) -> Self:
        """Read the file, and try its extremes on the present settings, alone and in pairs."""
        document, dimensions = read_yaml(path), {}
        if not (isinstance(document, dict) and document):
            raise HandnetError(f"{path} must give a range or a list for at least one setting")
        for name, entry in _entries(document):
            try:
                key = full_key(name, phase)
                if key in dimensions:
                    raise HandnetError("it is given twice")
                dimensions[key] = _dimension(key, entry, settings)
            except (HandnetError, ValueError) as error:
                raise HandnetError(f"{path}: {name}: {error}") from None
        order = dict.fromkeys([*(k for k in _switches(phase) if k in dimensions), *dimensions])
        starts = [settings.finetune.start] if phase == "finetune" else []
        starts += dimensions["finetune.start"].corners if "finetune.start" in dimensions else []
        saved = {s: saved_structure(s) for s in starts if s not in ("pretrain", "backbone")}
        space = cls(settings, phase, {key: dimensions[key] for key in order}, saved)
        for pair in itertools.combinations(space.dimensions, 2):
            for changes in space.combinations(pair):
                override(settings, changes, origin=f"{path}, with {changes}")
        key = f"{phase}.loss.attributes"
        weights = [
            settings.phase(phase).loss.attributes,
            *(c[key] for c in space.combinations((key,)) if c),
        ]
        if min(weights) == 0 < max(weights):
            raise HandnetError(f"{path}: trials with and without {key} have no score in common")
        if len(space.idle_keys()) == len(dimensions):
            raise HandnetError(f"no key of {path} has an effect under the present settings")
        return space

    def combinations(self, keys: tuple[str, ...]) -> Iterator[Changes]:
        """Every combination of the corners of those keys that are searched."""
        searched = [key for key in keys if key in self.dimensions]
        for values in itertools.product(*(self.dimensions[key].corners for key in searched)):
            yield dict(zip(searched, values, strict=True))

    def draw(self, asked: optuna.Trial) -> Changes:
        changes: Changes = {}
        for key, dimension in self.dimensions.items():
            if self.applies(key, changes):
                changes[key] = dimension.draw(asked, key)
        return changes

    def applies(self, key: str, changes: Changes) -> bool:
        values, name = _values(self.settings) | changes, key.removeprefix(f"{self.phase}.")
        return name not in idle_settings(*self._kind_of_model(values)) and all(
            is_on(values.get(f"{self.phase}.{switch}"))
            for dependant, switch, is_on in CONDITIONS
            if dependant in (name, name.partition(".")[0])
        )

    def _kind_of_model(self, values: Changes) -> tuple[str, str]:
        """Its architecture and its scores. A starting model's win over the settings."""
        start = values.get(f"{self.phase}.start", "backbone")
        if start == "backbone":
            return values["model.architecture"], values["model.scores"]
        structure = self.saved_structures.get(start, self.settings.model)
        return structure.architecture, structure.scores

    def idle_keys(self) -> list[str]:
        """Those that can have no effect in any trial."""
        cases = list(self.combinations(_switches(self.phase)))
        return [key for key in self.dimensions if not any(self.applies(key, c) for c in cases)]

    def require_crops(self, workers: int) -> None:
        """Refuse more workers than some trial's forward pass has crops."""
        for changes in self.combinations(
            (f"{self.phase}.batch_size", f"{self.phase}.accumulation")
        ):
            for settings in (self.settings, self.settings_of(changes)):
                if (crops := settings.phase(self.phase).crops_per_pass) < workers:
                    raise HandnetError(f"--workers is {workers}, but a pass has only {crops} crops")

    def present(self) -> Changes:
        values = _values(self.settings)
        return {key: values[key] for key in self.dimensions if self.applies(key, {})}

    def settings_of(self, changes: Changes) -> Settings:
        return override(self.settings, changes, origin="this trial")


def full_key(name: str, phase: PhaseName) -> str:
    """The key in params.yaml of a searchable setting. The phase's own name may be left out."""
    section = name.partition(".")[0]
    if section in PHASES and section != phase:
        raise HandnetError(f"the search is of {phase}; see --phase")
    key = name if section in Settings.model_fields else f"{phase}.{name}"
    for sections, reason in UNSEARCHABLE.items():
        if key.removeprefix(f"{phase}.").partition(".")[0] in sections:
            raise HandnetError(f"it cannot be searched, because {reason}")
    if any(known.startswith(f"{key}.") for known in flatten_keys(Settings)):
        raise HandnetError("it is a section; name one setting in it")
    return key


def _switches(phase: PhaseName) -> tuple[str, ...]:
    start, *others = dict.fromkeys(f"{phase}.{switch}" for _, switch, _ in CONDITIONS)
    return start, "model.architecture", "model.scores", *others


def _entries(document: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Keys may be dotted, or nested as in params.yaml."""
    for name, entry in document.items():
        if isinstance(entry, dict) and entry and not entry.keys() & Range.model_fields:
            yield from _entries(entry, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", entry


def _dimension(key: str, entry: Any, settings: Settings) -> Dimension:
    def checked(value: Any) -> Any:
        return _values(override(settings, {key: value}, origin="the space"))[key]

    if isinstance(entry, list) and entry:
        choices = [checked(choice) for choice in entry]
        return Dimension(CategoricalDistribution([*range(len(choices))]), choices, choices)
    try:
        span = Range.model_validate(entry)
    except ValidationError:
        raise HandnetError(
            f"{entry} is neither a list of choices nor {{low: …, high: …}} with perhaps `log: "
            "true` or a `step`"
        ) from None
    low, high = (checked(_plain(end)) for end in (span.low, span.high))
    if isinstance(low, float):
        return Dimension(FloatDistribution(low, high, span.log, span.step), [low, high])
    step = _plain(span.step or 1)
    second = checked(min(low + step, high))
    return Dimension(IntDistribution(low, high, span.log, int(step)), [low, second, high])


def _plain(number: float) -> int | float:
    return int(number) if number == int(number) else number


def _values(settings: Settings) -> Changes:
    return flatten(settings.model_dump(mode="json"))
