"""The frames of a model-labelled dataset that are most worth a person's time."""

from collections import Counter, defaultdict
from pathlib import Path

from handnet.data.dataset import read_dataset
from handnet.labelling.folder import PREFIX, labels_digest
from handnet.structures import Sample
from handnet.utils.files import read_json, replacing, write_text
from handnet.visualization.contact_sheet import draw_view, labelled_frames, save_sheet

LISTED, DRAWN, COLUMNS = 100, 24, 4
REPEAT = 0.9  # of its doubt is left to a frame, for each more doubtful one of its video


def most_doubtful(root: Path) -> list[Sample]:
    """Without those whose labels a person has changed."""
    coco, labels = read_json(root / "train.json"), defaultdict(list)
    for label in coco["annotations"]:
        labels[label["image_id"]].append(label)
    doubts = {
        image["file_name"].removeprefix(PREFIX): image.get("doubt", 0)
        for image in coco["images"]
        if image.get("as_made") == labels_digest(labels[image["id"]])
    }
    samples = [s for s in read_dataset(root, ("train",)).splits["train"] if doubts.get(s.name)]
    earlier: Counter[str] = Counter()
    for sample in sorted(samples, key=lambda sample: -doubts[sample.name]):
        doubts[sample.name] *= REPEAT ** earlier[series := sample.video or sample.name]
        earlier[series] += 1
    return sorted(samples, key=lambda sample: -doubts[sample.name])[:LISTED]


def write_review(root: Path) -> tuple[Path, Path]:
    """Returns the list and the sheet."""
    samples, listing, sheet = most_doubtful(root), root / "review.txt", root / "review.png"
    write_text(listing, "".join(f"{PREFIX}{sample.name}\n" for sample in samples))
    shown = (sample for sample in samples[:DRAWN] if sample.path.exists())
    tiles = [(draw_view(s, labelled_frames(s, True), COLUMNS), s.name) for s in shown]
    with replacing(sheet) as draft:
        save_sheet(
            tiles, "Model-labelled, most doubtful first. Grey boxes are ignored.", COLUMNS, draft
        )
    return listing, sheet
