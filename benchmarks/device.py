"""Correctness, speed, memory and training on one GPU or CPU, without Ray, DVC or MLflow."""

import argparse
import tempfile
from pathlib import Path

import torch

from benchmarks.steps import StepBench
from benchmarks.training import hardware_for, report_of, trained
from handnet.config.presets import PRESETS, preset_settings
from handnet.config.settings import Settings
from handnet.data.dataset import read_dataset, recognises
from handnet.data.ingest.convert import read_source
from handnet.data.synthetic import datasets as generated
from handnet.errors import exit_on_error
from handnet.utils.memory import keep_freed_memory


def measure(settings: Settings, data: Path, given: argparse.Namespace) -> None:
    hardware = hardware_for(settings)
    name = f"{torch.get_num_threads()} CPU threads"
    name = torch.cuda.get_device_name() if hardware.device.type == "cuda" else name
    print(f"PyTorch {torch.__version__} on {name}: {hardware}", flush=True)
    is_converted = recognises(data)
    dataset = read_dataset(data) if is_converted else read_source(data, "own", settings.pretrain)
    if given.rounds:
        bench = StepBench(settings, dataset, hardware)
        bench.compare_losses()
        bench.compare_training(given.rounds, given.profile)
        bench.compare_detection(given.rounds)
    if given.train:
        model = trained(settings, dataset, hardware)
        if given.out:
            model.save(given.out)
        print(report_of(model, dataset, settings, hardware).summary(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.device", description=__doc__)
    parser.add_argument("presets", help="one, several with commas between them, or all")
    parser.add_argument("overrides", nargs="*", help="key=value, such as compute.compile=true")
    parser.add_argument("--data", type=Path, help="a dataset's folder; else generated hands")
    parser.add_argument("--rounds", type=int, default=20, help="of each timing; 0 for none")
    parser.add_argument("--profile", action="store_true", help="list a step's slowest operations")
    parser.add_argument("--train", action="store_true", help="run `pretrain`, and test its model")
    parser.add_argument("--out", type=Path, help="a folder for that model")
    given = parser.parse_intermixed_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as scratch:
        if not given.data:
            generated.write_oxford(Path(scratch), counts=(64, 16, 16))
        for preset in PRESETS if given.presets == "all" else given.presets.split(","):
            print(f"\n{preset}")
            measure(preset_settings(preset, given.overrides), given.data or Path(scratch), given)


if __name__ == "__main__":
    with exit_on_error():
        main()
