"""A student's data: people's labels with the teacher's additions, and what the teacher labelled."""

from dataclasses import replace
from pathlib import Path

from handnet.errors import HandnetError
from handnet.evaluation.held_out import unseen_by
from handnet.labelling.teacher import Teacher
from handnet.structures import Dataset, Sample, Source, has_hands

UNLABELLED = "unlabelled pictures"  # no source's name has a space


def taught_parts(
    dataset: Dataset, teacher: Teacher, unlabelled: list[Path], share: float
) -> dict[Source, Dataset]:
    """`share` is the unlabelled pictures' fraction of the crops."""
    parts: dict[Source, Dataset] = {}
    for part in dataset.parts or (dataset,):
        source, before = part.splits["train"][0].source, part.splits["train"]
        part = _without_seen(teacher.fill_in(part) if has_hands(before) else part, teacher)
        parts[source if dataset.parts else Source(part.name)] = part
        print(f"{part.name}: {_additions(before, part.splits['train'])}")
    for split in ("val", "test"):
        if not any(has_hands(part.splits[split]) for part in parts.values()):
            raise HandnetError(f"the teacher has trained on every hand of the {split} split")
    if unlabelled:
        held_out = dataset.splits["val"] + dataset.splits["test"]
        labelled = teacher.label(UNLABELLED, unlabelled, held_out)
        if not labelled.splits["train"]:
            raise HandnetError("every unlabelled picture is a copy of a validation or test image")
        weight = share / (1 - share) * sum(source.weight for source in parts)
        parts[Source(UNLABELLED, weight)] = _with_attributes_of(dataset, labelled)
        print(f"The teacher labels {len(labelled.splits['train']):,} pictures.")
    return parts


def _additions(before: list[Sample], after: list[Sample]) -> str:
    added = [h for old, new in zip(before, after, strict=True) for h in new.hands[len(old.hands) :]]
    ignored = sum(hand.ignored for hand in added)
    return f"the teacher adds {len(added) - ignored:,} hands, and {ignored:,} to ignore."


def _without_seen(part: Dataset, teacher: Teacher) -> Dataset:
    """What the teacher has learnt by heart would flatter its student."""
    unseen = {split: unseen_by([teacher.config], part.splits[split]) for split in ("val", "test")}
    if count := sum(len(part.splits[split]) - len(kept) for split, kept in unseen.items()):
        print(f"{part.name}: left out {count:,} validation or test images that the teacher knows.")
    return replace(part, splits=part.splits | unseen)


def _with_attributes_of(dataset: Dataset, labelled: Dataset) -> Dataset:
    """The student learns only the values that its own data has, and so can be scored on."""
    known = {
        pair for s in dataset.splits["train"] for h in s.hands for pair in h.attributes.items()
    }
    samples = [
        replace(
            s,
            hands=tuple(
                replace(h, attributes=dict(sorted(h.attributes.items() & known))) for h in s.hands
            ),
        )
        for s in labelled.splits["train"]
    ]
    return replace(labelled, splits=labelled.splits | {"train": samples})
