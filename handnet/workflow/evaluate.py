"""The stage `evaluate`."""

from handnet.data.mixture import read_phase_data
from handnet.evaluation.detector_report import report_on
from handnet.inference.detector import HandDetector
from handnet.inference.torch_engine import TorchEngine
from handnet.training.placement import local_device
from handnet.workflow.phase import Phase


def evaluate(phase: Phase) -> dict[str, float]:
    """Score the model on the test split, write `paths.reports`, and return the metrics."""
    phase.watch(phase.paths.model)
    phase.watch(phase.data)
    detector = HandDetector(
        TorchEngine.load(phase.paths.model, local_device(phase.settings.compute))
    )
    dataset = read_phase_data(phase.data, ("test",))
    report = report_on(dataset, "test", detector, phase.settings.viva)
    phase.confirm_unchanged()
    report.write(phase.paths.reports)
    print(report.summary())
    return report.metrics()
