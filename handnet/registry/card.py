"""A version's model card, written from its settings and measurements."""

import re
from collections.abc import Iterator

import timm

from handnet.config.settings import SMALLEST_HAND
from handnet.evaluation.sources import AGREEMENT, FALSE_ALARM_RATE, MODEL_LABELLED, of_each_source
from handnet.models.model_config import UNRECORDED, ModelConfig
from handnet.visualization.tables import text_table

TERMS = {
    "oxford": "Oxford Hand (Mittal, Zisserman and Torr, 2011). **Non-commercial research only.**",
    "egohands": "EgoHands (Bambach, Lee, Crandall and Yu, 2015). Free to use with citation.",
    "viva": "The VIVA challenge (UC San Diego). Its terms are not known here.",
    UNRECORDED: "The starting model does not record its data. Check its terms: it may be Oxford's.",
}
SIZES = {"AP_small": "under 32 px", "AP_medium": "of 32 to 96 px", "AP_large": "over 96 px"}
SPLITS = {"val": "validation", "test": "test"}


def model_card(
    name: str, config: ModelConfig, params: dict[str, str], metrics: dict[str, float]
) -> str:
    """`metrics` are named as in MLflow: `val/mAP`, `test/AP50`."""
    scores = {
        split: {k.partition("/")[2]: v for k, v in metrics.items() if k.startswith(f"{split}/")}
        for split in SPLITS
    }
    sections = {
        "What it reports": _outputs(config),
        "Data and terms of use": data_lines(config),
        "Scores": _scores(scores),
        "Known failures": _failures(config, params, scores),
        "Settings": (f"- {_code(key)}: {_code(value)}" for key, value in sorted(params.items())),
    }
    parts = (f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items())
    return "\n\n".join([f"# {_code(name)}", *parts]) + "\n"


def data_lines(config: ModelConfig) -> Iterator[str]:
    backbone = config.model.backbone
    if config.model.pretrained:
        licence = getattr(timm.get_pretrained_cfg(backbone), "license", None) or "not stated"
        yield (
            f"- The pretrained weights of {_code(backbone)}. Their licence in timm is {licence}, "
            "and the images behind them have terms of their own."
        )
    stated = {data.title: data.terms for data in config.data}
    for title in dict.fromkeys(config.trained_on):
        yield f"- {_terms(title, stated.get(title))}"
    labelled = [data for data in config.data if data.labelled_by]
    if labelled:
        names = ", ".join(_code(data.title) for data in labelled)
        yield f"- Some or all labels of {names} are **model-labelled**, by a model trained on:"
        behind = {t: terms for data in labelled for t, terms in (data.labelled_by or {}).items()}
        yield from (f"    - {_terms(title, terms)}" for title, terms in behind.items())


def _terms(title: str, stated: str | None) -> str:
    if title in TERMS:
        return TERMS[title]
    if stated:
        return f"{_code(title)}: {_code(stated)}"
    if title.startswith("generated "):
        return f"{_code(title)}: drawings made by handnet, with no terms."
    return f"{_code(title)}: the terms that it came with apply."


def _outputs(config: ModelConfig) -> Iterator[str]:
    yield f"- A box and a score for each hand, by default from a score of {config.threshold:.2f}."
    for name, values in config.attributes.items():
        yield f"- {_code(name)}: {', '.join(map(_code, values))}."
    if config.orientation:
        yield "- `corners`: the hand's rotated rectangle."
    if config.has_headings:
        yield "- `angle`: degrees clockwise from up, wrist to fingers."


def _scores(scores: dict[str, dict[str, float]]) -> Iterator[str]:
    yield (
        "In percent, on the data of its last training. Where that has several sources, the first "
        "table is their mean. `mAP` and the other `AP`s are COCO's, over all "
        "hands. `AP_official` is Oxford's own protocol, over big hands only, and `L1` and `L2` are "
        "VIVA's levels. `precision` and `recall` are at the default threshold and IoU 0.5. The "
        "epoch and the threshold were chosen on the validation split.\n"
    )
    if any(MODEL_LABELLED in own for own in scores.values()):
        yield f"**{AGREEMENT}**\n"
    tables: dict[str, list[list[str]]] = {"": []}
    for key in sorted(set().union(*scores.values())):
        source, _, figure = key.rpartition("/")
        cells = (f"{own[key]:.1f}" if key in own else "" for own in scores.values())
        tables.setdefault(source, []).append([_code(figure), *cells])
    for source, rows in tables.items():
        header = [source and _code(source), *SPLITS.values()]
        yield "\n" * bool(source) + text_table(header, rows, markdown=True, padded=False)


def _failures(
    config: ModelConfig, params: dict[str, str], by_split: dict[str, dict[str, float]]
) -> Iterator[str]:
    scores = by_split[split := "test" if by_split["test"] else "val"]
    yield f"Figures are from the {SPLITS[split]} split.\n"
    if all(title.startswith("generated ") for title in config.trained_on):
        yield "- It has seen drawings only. Do not use it on photographs."
    if MODEL_LABELLED in scores:
        yield f"- {AGREEMENT}"
    if "recall" in scores:
        yield (
            f"- It misses {100 - scores['recall']:.0f}% of the hands, and "
            f"{100 - scores['precision']:.0f}% of its detections match no labelled hand."
        )
    if "AP75" in scores:
        yield f"- AP falls from {scores['AP50']:.0f} to {scores['AP75']:.0f} for tight boxes."
    if len(sizes := [key for key in SIZES if key in scores]) > 1:
        worst = min(sizes, key=scores.__getitem__)
        yield f"- It is weakest on hands {SIZES[worst]}, with mAP {scores[worst]:.0f}."
    for name in config.attributes:
        if (accuracy := scores.get(f"{name}_accuracy")) is not None:
            yield f"- {_code(name)} is wrong for {100 - accuracy:.0f}% of the hands that it finds."
    if (close := scores.get("heading_30")) is not None:
        yield f"- `angle` is over 30° off for {100 - close:.0f}% of the hands that it finds."
    if len(sources := of_each_source(scores, "AP50")) > 1:
        worst = min(sources, key=sources.__getitem__)
        yield f"- It is weakest on {_code(worst)}, with AP50 {sources[worst]:.0f}."
    if (rate := scores.get(FALSE_ALARM_RATE)) is not None:
        yield f"- It reports a hand in {rate:.0f}% of the images that have none."
    side, (low, high) = config.detection.image_size, config.detection.anchor_sizes
    if any(key.endswith(".any_size") and float(value) for key, value in params.items()):
        low, high = SMALLEST_HAND, side
    yield f"- It looks for hands of {low / side:.0%} to {high / side:.0%} of the longer side."
    yield "- Nothing was measured on other scenes, or by skin tone, age, gloves or lighting."


def _code(text: str) -> str:
    """Users' text, such that Markdown shows it as it is."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    gap = " " * ("`" in text)
    return f"{fence}{gap}{' '.join(text.split())}{gap}{fence}"
