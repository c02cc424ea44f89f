"""Commands that read a dataset."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handnet.cli.options import PARAMS, Device, ImageSize, Replace, Tiles, located
from handnet.errors import HandnetError
from handnet.utils.outputs import Outputs

if TYPE_CHECKING:
    from handnet.config.settings import DataSettings

Split = StrEnum("Split", ["train", "val", "test"])
Format = StrEnum("Format", ["auto", "coco", "voc", "yolo", "csv", "cvat", "labelme", "labelstudio"])
Target = StrEnum("Target", ["coco", "yolo", "voc"])
Unlabelled = StrEnum("Unlabelled", ["stop", "skip", "background"])
Coverage = StrEnum("Coverage", ["all", "some", "none"])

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
CoverageOption = Annotated[
    Coverage, typer.Option(help="Which hands are labelled. `none`: the images show no hand.")
]
SkipOption = Annotated[bool, typer.Option("--skip-broken", help="Leave out images with problems.")]


def check(
    source: Source,
    sheet: Annotated[Path | None, typer.Option(help="Where to draw labelled samples.")] = None,
    hands: HandsOption = None,
    format: FormatOption = Format.auto,
    unlabelled: UnlabelledOption = Unlabelled.stop,
    skip_broken: SkipOption = False,
    coverage: CoverageOption = Coverage.all,
    replace: Replace = False,
) -> None:
    """Report what a dataset holds and what is wrong with it. It fails if `convert` would."""
    from handnet.data.download.locations import name_of
    from handnet.data.download.sources import opened
    from handnet.data.ingest.check import default_sheet, draw_samples, report_lines
    from handnet.data.ingest.convert import refuse_writing_into
    from handnet.data.ingest.scan import scan

    settings = data_settings(hands, format, unlabelled, skip_broken, coverage)
    if sheet and sheet.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise HandnetError(f"--sheet takes a .png, .jpg or .webp file, not {sheet}")
    job = ["check", located(source)] if sheet else ["check"]  # the default serves every source
    with opened(source) as folder:
        refuse_writing_into(folder, sheet := sheet or default_sheet(folder))
        outputs = Outputs.of_file(sheet, job, replace)
        outputs.claim(sheet)
        found = scan(folder, name_of(source), settings)
        print(*report_lines(found, PARAMS), sep="\n")
        with outputs.writing(sheet) as draft:
            draw_samples(found.dataset, draft)
    print(f"Labelled samples: {sheet}", flush=True)
    found.require_sound(settings.labels)
    print(f"Problems: {len(found.problems)}", *found.problems, sep="\n  ")


def convert(
    source: Source,
    out: Annotated[Path, typer.Argument(help="The folder for the labels and images.")],
    to: Annotated[
        Target | None, typer.Option(help="Write what labelling tools and other trainers import.")
    ] = None,
    hands: HandsOption = None,
    format: FormatOption = Format.auto,
    unlabelled: UnlabelledOption = Unlabelled.stop,
    skip_broken: SkipOption = False,
    coverage: CoverageOption = Coverage.all,
    replace: Replace = False,
) -> None:
    """Convert a dataset to handnet's COCO JSON, or for other programs."""
    from handnet.data.dataset import split_files
    from handnet.data.download.locations import name_of
    from handnet.data.download.sources import opened
    from handnet.data.export.convert import export_dataset
    from handnet.data.export.folder import ExportFolder
    from handnet.data.ingest.convert import convert_dataset

    settings = data_settings(hands, format, unlabelled, skip_broken, coverage)
    if to:
        job = ["convert --to", located(source)]  # any format may replace another
        target = ExportFolder(out, Outputs.of_folder(out, job, replace))
        with opened(source) as folder:
            export_dataset(folder, target, name_of(source), settings, str(to))
        return
    outputs = Outputs.of_folder(out, ["convert", located(source)], replace)
    for path in split_files(out):
        outputs.claim(path)
    with opened(source) as folder:
        convert_dataset(folder, out, name_of(source), settings)
    for path in split_files(out):
        outputs.record(path)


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
    coverage: CoverageOption = Coverage.all,
    image_size: ImageSize = None,
    tiles: Tiles = False,
    device: Device = None,
    replace: Replace = False,
) -> None:
    """Score a model, or any program's detections, on a dataset."""
    from handnet.data.ingest.convert import refuse_writing_into
    from handnet.evaluation.report import report_files
    from handnet.evaluation.scoring import ModelOptions, score_source
    from handnet.utils.files import write_json

    settings = data_settings(hands, format, unlabelled, skip_broken, coverage)
    job = ["evaluate", located(source), located(model), str(split)]
    if json:
        figures = Outputs.of_file(json, job, replace)
        if json.exists() and not figures.is_own(json):
            for named in (source, model):
                if json.resolve().is_relative_to(Path(named).expanduser().resolve()):
                    raise HandnetError(f"--json would overwrite {json}, which belongs to an input")
        figures.claim(json)
    if report:
        refuse_writing_into(Path(source).expanduser(), report)
        reports = Outputs.of_folder(report, job, replace)
        for path in report_files(report):
            reports.claim(path)
    options = ModelOptions(device, image_size, tiles)
    with score_source(source, model, split, settings, options, PARAMS) as result:
        print(result.summary())
        for path in result.write(report) if report else ():
            reports.record(path)
        if json:
            write_json(json, result.metrics())
            figures.record(json)


def data_settings(
    hands: str | None,
    format: str = Format.auto,
    unlabelled: str = Unlabelled.stop,
    skip_broken: bool = False,
    coverage: str = Coverage.all,
) -> "DataSettings":
    from handnet.config.settings import DataSettings

    if hands is not None and not all(map(str.strip, hands.split(","))):
        raise HandnetError("--hands takes `all`, or names with commas between them")
    labels = {
        "format": str(format),
        "unlabelled": str(unlabelled),
        "skip_broken": skip_broken,
        "coverage": str(coverage),
    }
    return DataSettings.model_validate({"hands": hands, "labels": labels})
