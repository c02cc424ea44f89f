"""Files such as `train.txt`, which list a split's images: VOC's image sets and Darknet's lists."""

from pathlib import Path

from handnet.data.formats.annotations import Problems, read_text
from handnet.data.formats.file_index import FileIndex
from handnet.data.formats.paths import SPLIT_WORDS

# A later list wins: `trainval` also holds the validation images, and YOLO users may give one list
# for every split.
PRECEDENCE = ("trainval", "test", "val", "train")
OTHER_TASKS = {"layout", "segmentation", "action"}  # VOC's image sets beside `Main`


def split_lists(files: FileIndex) -> dict[Path, str]:
    lists = {}
    for path in files.with_suffix(".txt"):
        word = path.stem.casefold().rstrip("0123456789")
        is_list = word in SPLIT_WORDS and not files.twins(path)
        if is_list and OTHER_TASKS.isdisjoint(files.parts[path][-2:]):
            lists[path] = word if word == "trainval" else SPLIT_WORDS[word]
    return lists


def listed_splits(files: FileIndex, lists: dict[Path, str], problems: Problems) -> dict[Path, str]:
    """Each listed image's split."""
    splits = {}
    for path in sorted(lists, key=lambda path: PRECEDENCE.index(lists[path])):
        with problems.noted(files.name(path)):
            for number, line in enumerate(read_text(path).splitlines(), start=1):
                with problems.noted(f"{files.name(path)}:{number}"):
                    if line.strip():
                        splits[files.find(line.strip(), path)] = SPLIT_WORDS[lists[path]]
    return splits
