"""Which of the two distributions of this package is installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import Distribution, distributions

from handnet.errors import HandnetError

FULL, LITE = "handnet", "handnet-lite"


def installed() -> Distribution | None:
    """None for the copy that a registered model carries."""
    return next((found for name in (LITE, FULL) for found in distributions(name=name)), None)


@contextmanager
def explaining_missing_libraries() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if not ((own := installed()) and own.name == LITE):
            raise
        raise HandnetError(
            f"this needs {error.name}, and {LITE} only runs .onnx files. For the rest, "
            f"`pip uninstall {LITE}`, and `pip install` the checkout's top folder."
        ) from None
