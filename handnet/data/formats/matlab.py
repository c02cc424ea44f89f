"""MATLAB label files."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from handnet.errors import HandnetError


def read_structs(path: Path, variable: str) -> list[dict[str, Any]]:
    """A cell or struct array as a list, however many entries it has."""
    try:
        value = loadmat(path, simplify_cells=True).get(variable)
    except Exception as error:  # SciPy fails on a damaged file in many different ways
        raise HandnetError(f"cannot read it as a MATLAB file: {error}") from error
    structs = [value] if isinstance(value, dict) else value
    if not isinstance(structs, list | np.ndarray) or not all(isinstance(s, dict) for s in structs):
        raise HandnetError(f"it has no list of `{variable}`")
    return list(structs)


def as_points(value: Any) -> np.ndarray:
    try:
        points = np.array(value, dtype=np.float64, ndmin=2)
        if points.ndim == 2 and points.shape[1] == 2 and np.isfinite(points).all():
            return points
    except (TypeError, ValueError):
        pass
    raise HandnetError("expected points of two finite coordinates each")
