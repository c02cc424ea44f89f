"""What a teacher wins back when most of a dataset's labels are withheld. It needs no Ray or DVC.

It trains on `few` labels and on `all`, and is then `taught` the rest of the images by a model that
saw only the few. Models that are already in the folder are kept, so an interrupted study goes on.
"""

import argparse
import random
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.training import hardware_for, report_of, trained
from handnet.config.presets import preset_settings
from handnet.config.settings import Settings
from handnet.data.dataset import read_dataset
from handnet.data.mixture import read_phase_data, write_mixture
from handnet.errors import exit_on_error
from handnet.inference.detector import HandDetector
from handnet.labelling.ensemble import Ensemble
from handnet.labelling.teacher import Teacher
from handnet.labelling.teaching import taught_parts
from handnet.models.hand_model import HandModel
from handnet.models.model_folder import WEIGHTS_FILE
from handnet.structures import Dataset
from handnet.training.placement import local_device
from handnet.utils.files import replacing_in
from handnet.utils.memory import keep_freed_memory

RUNS = ("few", "all", "taught")


def withhold(dataset: Dataset, share: float, seed: int) -> tuple[Dataset, list[Path]]:
    """With a random `share` of its training images, and the files of the others."""
    samples = random.Random(seed).sample(train := dataset.splits["train"], len(train))
    count = round(share * len(samples))
    few = replace(dataset, splits=dataset.splits | {"train": samples[:count]})
    return few, [sample.path for sample in samples[count:]]


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    share: float
    student: Settings
    teacher: Settings | None  # None: the student that learnt from few labels
    folder: Path
    taught: Settings  # the student's, with what only a teacher makes possible

    def model(self, run: str) -> Path:
        settings, data = {
            "few": (self.student, self._few_labels),
            "all": (self.student, lambda: self.dataset),
            "teacher": (self.teacher or self.student, self._few_labels),
            "taught": (self.taught, self._taught_labels),
        }[run]
        if not (self.folder / run / WEIGHTS_FILE).exists():
            trained(settings, data(), hardware_for(settings)).save(self.folder / run)
        return self.folder / run

    def scores(self, run: str) -> dict[str, float]:
        model = HandModel.load(self.model(run))
        report = report_of(model, self.dataset, self.student, hardware_for(self.student))
        print(f"{run}: {report.summary()}", flush=True)
        return report.metrics()

    def _few_labels(self) -> Dataset:
        return withhold(self.dataset, self.share, self.student.seed)[0]

    def _taught_labels(self) -> Dataset:
        few, unlabelled = withhold(self.dataset, self.share, self.student.seed)
        model, own = self.model("teacher" if self.teacher else "few"), self.taught.pretrain
        detector = HandDetector.load(model, local_device(self.student.compute))
        teacher = Teacher(Ensemble(detector, own.teacher_views), self.folder / "answers")
        parts = taught_parts(few, teacher, unlabelled, own.unlabelled_share)
        with replacing_in(self.folder / "data") as draft:
            write_mixture(parts, draft)
        return read_phase_data(self.folder / "data")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.few_labels", description=__doc__)
    parser.add_argument("dataset", type=Path, help="a converted one")
    parser.add_argument("folder", type=Path, help="for the models; use a new one for each study")
    parser.add_argument("--share", type=float, default=0.1, help="of the labels to keep")
    parser.add_argument("--student", nargs="+", default=["cpu"], help="a preset and its overrides")
    parser.add_argument("--teacher", nargs="+", help="the same; by default, the model of `few`")
    parser.add_argument("--taught", nargs="+", default=[], help="more overrides for that run")
    parser.add_argument("--runs", nargs="+", choices=(*RUNS, "teacher"), default=RUNS)
    given = parser.parse_args()
    if "teacher" in given.runs and not given.teacher:
        parser.error("the run `teacher` needs --teacher")
    keep_freed_memory()
    student = preset_settings(given.student[0], given.student[1:])
    teacher = preset_settings(given.teacher[0], given.teacher[1:]) if given.teacher else None
    named = f"pretrain.teacher={given.folder / ('teacher' if teacher else 'few')}"
    taught = preset_settings(given.student[0], [*given.student[1:], named, *given.taught])
    study = Study(read_dataset(given.dataset), given.share, student, teacher, given.folder, taught)
    scores = {run: study.scores(run) for run in given.runs}
    for metric in ("AP50", "mAP") if scores.keys() >= {*RUNS} else ():
        few, whole, reached = (scores[run][metric] for run in RUNS)
        print(f"{metric}: the teacher wins back {reached - few:.1f} of {whole - few:.1f} points")


if __name__ == "__main__":
    with exit_on_error():
        main()
