"""`handnet check`: a source's scan in words and pictures."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from handnet.config.params import load_settings
from handnet.config.presets import preset_settings
from handnet.config.settings import SMALLEST_HAND, PhaseSettings
from handnet.data.autoconfig import fit_recipe, relative_sizes
from handnet.data.download.locations import GENERATED
from handnet.data.ingest.scan import Scan
from handnet.structures import Dataset, has_hands
from handnet.visualization.contact_sheet import draw_view, labelled_frames, save_sheet, spread
from handnet.visualization.tables import text_table

ANCHOR_REACH = 2**0.5  # a box this much smaller or larger than an anchor has IoU 0.5 with it
SHEET = Path("handnet-check.png")
SHEET_COLUMNS, SHEET_TILES = 5, 25


def report_lines(found: Scan, params: Path) -> Iterator[str]:
    generated = " (generated data, not photographs)" * found.dataset.generated
    generated += " (model-labelled)" * found.dataset.is_model_labelled
    yield f"{found.dataset.name}{generated}"
    yield from found.notes
    yield ""
    yield _counts(found)
    yield ""
    yield from _sizes(found.dataset, *_phase_to_come(params))


def default_sheet(source: Path) -> Path:
    """Here, unless this is the source."""
    is_inside = SHEET.resolve().is_relative_to(source.resolve())
    return Path(tempfile.mkdtemp(prefix="handnet-"), SHEET) if is_inside else SHEET


def draw_samples(dataset: Dataset, path: Path) -> None:
    samples = [(split, sample) for split, part in dataset.splits.items() for sample in part]
    tiles = [
        (draw_view(s, labelled_frames(s, with_text=True), SHEET_COLUMNS), f"{split}: {s.name[:26]}")
        for split, s in spread(samples, SHEET_TILES)
    ]
    title = f"{dataset.name}: labelled samples (green: hands, grey: ignored)"
    save_sheet(tiles, title, SHEET_COLUMNS, path)


def _phase_to_come(params: Path) -> tuple[PhaseSettings, str]:
    """The project's fine-tuning, unless there is no project or it is still set to the demo."""
    if params.exists() and (phase := load_settings(params).finetune).source not in GENERATED:
        return phase, f"`finetune` in {params}"
    return preset_settings("own").finetune, "the own preset"


def _counts(found: Scan) -> str:
    parts = found.dataset.splits.values()
    rows = {
        "images": [len(part) for part in parts],
        "images without a hand": [sum(not s.hands for s in part) for part in parts],
        "hands": [sum(s.hand_count for s in part) for part in parts],
        "ignored hands": [sum(len(s.hands) - s.hand_count for s in part) for part in parts],
    }
    for label in sorted(set().union(*found.labels.values())):
        rows[f"class {label}"] = [counts[label] for counts in found.labels.values()]
    cells = ([name, *(f"{count:,}" for count in counts)] for name, counts in rows.items())
    return text_table(["", *found.dataset.splits], cells)


def _sizes(dataset: Dataset, phase: PhaseSettings, origin: str) -> Iterator[str]:
    if not any(map(has_hands, dataset.splits.values())):
        yield "It has no hand, so it trains only as one of `sources`, with labels.coverage `none`."
        return
    for split, samples in dataset.splits.items():
        if not has_hands(samples):
            yield f"warning: {split} has no hand, and the pipeline needs some in every split."
    if all(sample.hands for sample in dataset.splits["train"]):
        yield (
            "note: no training image is without hands, so the model may see hands in faces, feet "
            "or skin-coloured things. Add some, with empty labels or as a source of their own."
        )
    if not (sizes := relative_sizes(dataset.splits["train"])).size:
        return
    recipe = fit_recipe(phase, dataset.splits["train"])
    detection = recipe.detection
    pixels, (smallest, largest) = sizes * detection.image_size, detection.anchor_sizes
    low, median, high = np.percentile(pixels, [5, 50, 95])
    yield f"With {origin}, an image's longer side is {detection.image_size} px:"
    yield f"  nine in ten training hands are {low:.0f} to {high:.0f} px; the median is {median:.0f}"
    if recipe.augment.any_size:
        missed = (pixels < SMALLEST_HAND).mean()
        yield f"  it finds hands from {SMALLEST_HAND} px; {missed:.1%} are smaller"
        return
    too_small, too_large = pixels < smallest / ANCHOR_REACH, pixels > largest * ANCHOR_REACH
    yield (
        f"  anchors are {smallest:g} to {largest:g} px; {too_small.mean():.1%} of the hands are "
        f"too small for them, and {too_large.mean():.1%} too large"
    )
