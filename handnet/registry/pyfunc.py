"""The code of a registered model. MLflow stores this file in place of a pickle."""

import base64
from typing import Any

import mlflow
from mlflow.pyfunc import PythonModel, PythonModelContext

from handnet import HandDetector


class ServedDetector(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        self.detector = HandDetector.load(context.artifacts["model"])

    def predict(self, context, model_input, params=None):  # type: ignore[no-untyped-def]
        # Not annotated: MLflow would take annotations for a second schema.
        threshold = (params or {}).get("threshold")
        return [{"hands": self._detect(image, threshold)} for image in model_input["image"]]

    def _detect(self, image: bytes | str, threshold: float | None) -> list[dict[str, Any]]:
        # Text is never taken for a path, or a request could read the server's files.
        content = base64.b64decode(image) if isinstance(image, str) else bytes(image)
        return self.detector(content, threshold).to_records()


mlflow.models.set_model(ServedDetector())
