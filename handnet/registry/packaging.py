"""A model folder as an MLflow pyfunc, which carries this library's code and no pickle."""

import io
import logging
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow
import numpy as np
import pandas
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, Object, Property

from handnet.data.synthetic.scenes import Role, draw_scene
from handnet.models.model_config import ModelConfig
from handnet.models.model_folder import read_config

# All that detection imports. handnet is not among them: that name on PyPI is not this project's.
REQUIREMENTS = (
    "mlflow",
    "numpy",
    "pi-heif",
    "pillow",
    "pydantic",
    "safetensors",
    "timm",
    "torch",
    "torchvision",
)

logging.getLogger("mlflow.pyfunc").setLevel(logging.WARNING)  # it announces checking the example


def save_pyfunc(folder: Path, target: Path) -> None:
    here = Path(__file__).parent
    # MLflow suggests two more ways to state the signature that it is given, past any filter.
    with warnings.catch_warnings(record=True):
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(here / "pyfunc.py"),
            artifacts={"model": str(folder)},
            code_paths=[str(here.parent)],
            signature=_signature(read_config(folder)),
            input_example=pandas.DataFrame({"image": [_example_image()]}),
            pip_requirements=[f"{n}=={version(n).partition('+')[0]}" for n in REQUIREMENTS],
        )


def _signature(config: ModelConfig) -> ModelSignature:
    fields = [Property("bbox", Array(DataType.double)), Property("score", DataType.double)]
    for name in config.attributes:
        fields += [Property(name, DataType.string), Property(f"{name}_score", DataType.double)]
    if config.orientation:
        fields.append(Property("corners", Array(Array(DataType.double))))
    if config.has_headings:
        fields.append(Property("angle", DataType.double))
    return ModelSignature(
        Schema([ColSpec("binary", "image")]),
        Schema([ColSpec(Array(Object(fields)), "hands")]),
        ParamSchema([ParamSpec("threshold", "double", config.threshold)]),
    )


def _example_image() -> bytes:
    """Drawn, because a dataset's images may not be passed on."""
    scene, _ = draw_scene((160, 120), [Role("left")], (50, 60), np.random.default_rng(0))
    scene.save(content := io.BytesIO(), "JPEG")
    return content.getvalue()
