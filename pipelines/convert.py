"""Stage: turn the source's own files into the one schema."""

from handnet.data.conversion import convert_dataset
from handnet.errors import HandnetError
from pipelines.stage import Stage, run_stage


def convert(stage: Stage) -> None:
    stage.watch(stage.paths.raw)
    dataset = convert_dataset(stage.paths.raw, stage.paths.dataset, stage.phase.split)
    for split, samples in dataset.splits.items():
        if not any(sample.hands for sample in samples):
            raise HandnetError(
                f"{stage.phase_name}.source has no labelled hand in its {split} split"
            )
    stage.confirm_unchanged()


if __name__ == "__main__":
    run_stage("convert", convert)
