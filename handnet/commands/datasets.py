"""Commands that read a dataset."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handnet.commands.project import PARAMS
from handnet.errors import HandnetError

if TYPE_CHECKING:
    from handnet.config import DataSettings

Split = StrEnum("Split", ["train", "val", "test"])
Format = StrEnum("Format", ["auto", "coco", "voc", "yolo", "csv"])
Unlabelled = StrEnum("Unlabelled", ["stop", "skip", "background"])

Source = Annotated[str, typer.Argument(help="A dataset: a folder, an archive, a URL or s3://.")]
HandsOption = Annotated[
    str | None,
    typer.Option(
        help="The classes that are hands, as NAME,NAME; `all` also learns which is which."
    ),
]
FormatOption = Annotated[Format, typer.Option(help="That of the labels.")]
UnlabelledOption = Annotated[
    Unlabelled, typer.Option(help="For images with no label. `stop` skips up to 5% of them.")
]
SkipOption = Annotated[bool, typer.Option("--skip-broken", help="Leave out images with problems.")]


def check(
    source: Source,
    sheet: Annotated[Path | None, typer.Option(help="Where to draw labelled samples.")] = None,
    hands: HandsOption = None,
    format: FormatOption = Format.auto,
    unlabelled: UnlabelledOption = Unlabelled.stop,
    skip_broken: SkipOption = False,
) -> None:
    """Report what a dataset holds and what is wrong with it. It fails if `convert` would."""
    from handnet.data.checking import default_sheet, draw_samples, report_lines
    from handnet.data.conversion import refuse_writing_into
    from handnet.data.locations import name_of
    from handnet.data.sources import opened
    from handnet.data.survey import survey

    settings = _data_settings(hands, format, unlabelled, skip_broken)
    with opened(source) as folder:
        refuse_writing_into(folder, sheet := sheet or default_sheet(folder))
        found = survey(folder, name_of(source), settings)
        print(*report_lines(found, PARAMS), sep="\n")
        draw_samples(found.dataset, sheet)
    print(f"Labelled samples: {sheet}", flush=True)
    found.require_sound(settings.labels)
    print(f"Problems: {len(found.problems)}", *found.problems, sep="\n  ")


def convert(
    source: Source,
    out: Annotated[Path, typer.Argument(help="The folder for {train,val,test}.json and images.")],
    hands: HandsOption = None,
    format: FormatOption = Format.auto,
    unlabelled: UnlabelledOption = Unlabelled.stop,
    skip_broken: SkipOption = False,
) -> None:
    """Convert a dataset to COCO JSON."""
    from handnet.data.conversion import convert_dataset
    from handnet.data.locations import name_of
    from handnet.data.sources import opened

    settings = _data_settings(hands, format, unlabelled, skip_broken)
    with opened(source) as folder:
        convert_dataset(folder, out, name_of(source), settings)


def evaluate(
    source: Source,
    model: Annotated[
        str, typer.Argument(help="A model, as `detect` takes it, or a detections file.")
    ],
    split: Annotated[Split, typer.Option(help="The part of the dataset to score.")] = Split.test,
    json: Annotated[Path | None, typer.Option(help="Write the figures to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write plots and sheets here.")] = None,
    hands: HandsOption = None,
    format: FormatOption = Format.auto,
    unlabelled: UnlabelledOption = Unlabelled.stop,
    skip_broken: SkipOption = False,
) -> None:
    """Score a model, or any program's detections, on a dataset."""
    from handnet.config import VivaSettings
    from handnet.data.conversion import read_source
    from handnet.data.locations import name_of
    from handnet.data.sources import opened
    from handnet.evaluation.detections_file import read_detections
    from handnet.evaluation.report import Report, scorable_samples
    from handnet.files import write_json
    from handnet.inference.detector import ONNX_SUFFIX, HandDetector
    from handnet.params import load_settings

    if json and json.resolve() == Path(model).resolve():
        raise HandnetError(f"--json would overwrite {model}")
    suffix = Path(model).suffix.lower()
    is_detections = suffix == ".json" or (Path(model).is_file() and suffix != ONNX_SUFFIX)
    detector = None if is_detections else HandDetector.load(model)
    settings = _data_settings(hands, format, unlabelled, skip_broken)
    with opened(source) as folder:
        dataset = read_source(folder, name_of(source), settings, only=split)
        is_viva = dataset.name == "viva" and PARAMS.exists()
        levels = load_settings(PARAMS).viva if is_viva else VivaSettings()
        if detector:
            result = Report.of_detector(dataset, split, detector, levels)
        else:
            detections = read_detections(Path(model), scorable_samples(dataset, split))
            result = Report(dataset, split, detections, levels)
        print(result.summary())
        if json:
            write_json(json, result.metrics())
        if report:
            result.write(report)


def _data_settings(
    hands: str | None, format: str, unlabelled: str, skip_broken: bool
) -> "DataSettings":
    from handnet.config import DataSettings

    if hands is not None and not all(map(str.strip, hands.split(","))):
        raise HandnetError("--hands takes `all`, or names with commas between them")
    labels = {"format": str(format), "unlabelled": str(unlabelled), "skip_broken": skip_broken}
    return DataSettings.model_validate({"hands": hands, "labels": labels})
