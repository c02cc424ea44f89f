"""The rows' precision against recall."""

from pathlib import Path

import numpy as np

from handnet.evaluation.plots import Curve, precision_recall_chart


def plot_rows(curves: dict[str, list[Curve]], iou: int, title: str, path: Path) -> None:
    """A line for each row's mean, in a band from its worst seed to its best."""
    with precision_recall_chart(f"{title}, IoU {iou / 100}", path) as axes:
        for name, seeds in curves.items():
            recalls = [point["recall"] for point in seeds[0]]
            precisions = np.array([[p[f"precision_at_{iou}"] for p in seed] for seed in seeds])
            axes.plot(recalls, precisions.mean(axis=0), label=name)
            axes.fill_between(recalls, precisions.min(axis=0), precisions.max(axis=0), alpha=0.2)
