"""The code of a registered model. MLflow stores this file in place of a pickle."""

import base64
import binascii
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PythonModel, PythonModelContext

from handnet import HandDetector
from handnet.errors import HandnetError


class ServedDetector(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.detector = HandDetector.load(context.artifacts["model"])

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        # Not annotated: MLflow would take annotations for a second schema.
        threshold = (params or {}).get("threshold")
        rows = enumerate(model_input["image"])
        return [{"hands": self._detect(row, image, threshold)} for row, image in rows]

    def _detect(self, row: int, image: Any, threshold: float | None) -> list[dict[str, Any]]:
        try:
            # Text is never taken for a path, or a request could read the server's files.
            content = base64.b64decode(image) if isinstance(image, str) else bytes(image or b"")
            return self.detector(content, threshold).to_records()
        except (HandnetError, binascii.Error) as error:
            raise MlflowException.invalid_parameter_value(f"row {row}: {error}") from None


mlflow.models.set_model(ServedDetector())
