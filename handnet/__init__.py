"""Train, evaluate and publish hand detectors."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from handnet.utils.installation import explaining_missing_libraries

if TYPE_CHECKING:
    from handnet.inference.detector import HandDetector
    from handnet.workflow.api import TrainingRun, evaluate, train

__all__ = ["HandDetector", "TrainingRun", "evaluate", "train"]

# These libraries call home unless told otherwise before they are imported.
for _name, _value in {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}.items():
    os.environ.setdefault(_name, _value)

# PyTorch's threads wait for each other in a loop, by default 300,000 times. If another program
# has one of their cores, that makes everything ten times as slow.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "30000")


def __getattr__(name: str) -> Any:
    """Put off importing PyTorch until it is needed."""
    if name not in __all__:
        raise AttributeError(f"module 'handnet' has no attribute {name!r}")
    module = "inference.detector" if name == "HandDetector" else "workflow.api"
    with explaining_missing_libraries():
        return getattr(importlib.import_module(f"handnet.{module}"), name)
