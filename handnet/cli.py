"""The `handnet` command. Each command imports what it needs, so that `--help` is quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from handnet.errors import HandnetError, exit_on_error

app = typer.Typer(
    help="Train, evaluate and publish hand detectors.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Source = Annotated[str, typer.Argument(help="A dataset: a folder, an archive, a URL or s3://.")]


class Split(StrEnum):
    train = "train"
    val = "val"
    test = "test"


@app.command()
def preset(
    name: Annotated[str, typer.Argument(help="demo, cpu or paper.")],
    overrides: Annotated[list[str] | None, typer.Argument(help="Settings, as key=value.")] = None,
) -> None:
    """Write a preset and overrides into params.yaml, keeping its comments."""
    from handnet.presets import preset_backbones, preset_settings, write_params

    settings = preset_settings(name, overrides or [])
    if settings.model.backbone not in preset_backbones():
        from handnet.models.backbone import check_backbone_name

        check_backbone_name(settings.model.backbone)
    write_params(Path("params.yaml"), settings)
    print(f"Wrote the {name} preset to params.yaml. Run it with `make run` or `dvc repro`.")


@app.command()
def convert(
    source: Source,
    out: Annotated[Path, typer.Argument(help="The folder for {train,val,test}.json and images.")],
) -> None:
    """Convert a dataset to COCO JSON."""
    from handnet.config import SplitSettings
    from handnet.data.conversion import convert_dataset
    from handnet.data.sources import opened

    with opened(source) as folder:
        convert_dataset(folder, out, SplitSettings())


@app.command()
def evaluate(
    source: Source,
    model: Annotated[
        str, typer.Argument(help="A model folder, a models:/ address or a detections file.")
    ],
    split: Annotated[Split, typer.Option(help="The part of the dataset to score.")] = Split.test,
    json: Annotated[Path | None, typer.Option(help="Write the figures to this file.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write plots and sheets here.")] = None,
) -> None:
    """Score a model, or any program's detections, on a dataset."""
    from handnet.data.conversion import read_for_scoring
    from handnet.data.sources import opened
    from handnet.evaluation.detections_file import read_detections
    from handnet.evaluation.report import Report, scorable_samples
    from handnet.files import write_json
    from handnet.inference.detector import HandDetector

    if json and json.resolve() == Path(model).resolve():
        raise HandnetError(f"--json would overwrite {model}")
    is_detections = Path(model).is_file() or model.lower().endswith(".json")
    detector = None if is_detections else HandDetector.load(model)
    with opened(source) as folder:
        dataset = read_for_scoring(folder, split)
        if detector:
            result = Report.of_detector(dataset, split, detector)
        else:
            detections = read_detections(Path(model), scorable_samples(dataset, split))
            result = Report(dataset, split, detections)
        print(result.summary())
        if json:
            write_json(json, result.metrics())
        if report:
            result.write(report)


def main() -> None:
    with exit_on_error():
        app()
