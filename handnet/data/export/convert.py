"""`handnet convert --to`: from a source's folder to one that other programs import."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from handnet.config.settings import DataSettings
from handnet.data.download.locations import GENERATED_NOTICE
from handnet.data.export import coco, voc, yolo
from handnet.data.export.classes import class_of, other_attributes
from handnet.data.export.folder import ExportFolder
from handnet.data.export.images import write_image
from handnet.data.export.naming import unique_stems
from handnet.data.ingest.classes import CLASS
from handnet.data.ingest.convert import accepted, describe
from handnet.data.ingest.scan import Scan, scan
from handnet.data.model_labelled import write_notice
from handnet.data.synthetic.datasets import NOTICE
from handnet.errors import HandnetError
from handnet.structures import Sample
from handnet.utils.files import counted, write_text
from handnet.utils.progress import with_progress

WRITERS = {"coco": coco, "yolo": yolo, "voc": voc}

Splits = dict[str, list[Sample]]


def export_dataset(
    source: Path, out: ExportFolder, name: str, settings: DataSettings, to: str
) -> None:
    out.refuse_overlap(source)
    found = scan(source, name, settings)
    dataset = accepted(found, settings)
    if not (splits := {split: part for split, part in dataset.splits.items() if part}):
        raise HandnetError(f"the dataset in {source} has no usable image")
    if settings.hands == "all":
        splits = _with_only_class(splits, found)
    hands = [hand for part in splits.values() for sample in part for hand in sample.hands]
    classes = sorted(set(map(class_of, hands))) or ["hand"]
    with out.writing() as draft:
        written = _write_images(splits, draft, to)
        WRITERS[to].write_labels(draft, written, classes)
        if dataset.generated:
            write_text(draft / GENERATED_NOTICE, NOTICE)
        write_notice(draft, dataset.labeller)
    print(describe(dataset))
    print(f"Wrote {to} to {out.root}, with the classes {', '.join(classes)}.")
    for note in _notes(splits, written, to):
        print(note)


def _with_only_class(splits: Splits, found: Scan) -> Splits:
    """One class alone is nothing to learn, so the scan has not kept its name."""
    names = {name for counts in found.labels.values() for name in counts}
    if len(names) != 1:
        return splits
    only = {CLASS: names.pop()}

    def named(sample: Sample) -> Sample:
        hands = (replace(hand, attributes=only | hand.attributes) for hand in sample.hands)
        return replace(sample, hands=tuple(hands))

    return {split: [*map(named, part)] for split, part in splits.items()}


def _write_images(splits: Splits, root: Path, to: str) -> Splits:
    """Returns the samples under their new names."""
    stems = iter(unique_stems([sample.name for part in splits.values() for sample in part]))
    written: Splits = {split: [] for split in splits}
    for split, samples in splits.items():
        folder = root / WRITERS[to].IMAGES.format(split=split)
        for sample in with_progress(samples, f"Writing {split}"):
            # VOC's readers add `.jpg` to a stem, and YOLO has no word for an ignored hand.
            path = write_image(
                sample, folder / next(stems), only_jpeg=to == "voc", hide_ignored=to == "yolo"
            )
            written[split].append(replace(sample, name=path.name))
    return written


def _notes(splits: Splits, written: Splits, to: str) -> Iterator[str]:
    """What differs from the source."""
    old, new = ([s for part in each.values() for s in part] for each in (splits, written))
    pairs = zip(old, new, strict=True)
    if renamed := [f"{a.name} as {b.name}" for a, b in pairs if a.name != b.name]:
        yield f"Renamed images: {counted(renamed)}."
    hands = [hand for sample in new for hand in sample.hands]
    if to == "yolo" and (painted := [sample.name for sample in new if sample.is_ignored.any()]):
        yield (
            f"YOLO cannot mark ignored hands ({sum(hand.ignored for hand in hands):,}), so they "
            f"have no row and are painted grey in their images: {counted(painted)}. "
            "coco and voc keep them."
        )
    unnamed = {key for h in hands if class_of(h) == "hand" for key in other_attributes(h)}
    if to == "yolo" and unnamed:
        yield (
            f"Attributes ({', '.join(sorted(unnamed))}) are left out; coco and voc keep them. "
            "If they come from the source's classes, --hands all keeps those."
        )
    if any(hand.corners and not (to == "coco" and hand.has_heading) for hand in hands):
        yield "Rotated rectangles become the upright boxes around them."
