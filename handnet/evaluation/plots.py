"""Precision against recall, and the quality of proposals against their number."""

from pathlib import Path

from matplotlib.figure import Figure

from handnet.evaluation.coco import CURVE_IOUS, CocoScores


def plot_precision_recall(scores: CocoScores, title: str, path: Path) -> None:
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for iou in CURVE_IOUS:
        points = [(point["recall"], point[f"precision_at_{iou}"]) for point in scores.curves]
        label = f"IoU {iou / 100}: AP {scores.metrics[f'AP{iou}']:.1f}"
        axes.plot(*zip(*points, strict=True), label=label)
    axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=120)


def plot_proposals(curve: list[dict[str, float]], title: str, path: Path) -> None:
    figure = Figure(figsize=(5.5, 4.5), layout="constrained")
    axes = figure.subplots()
    counts = [point["proposals"] for point in curve]
    for key, label in (("recall", "recall at IoU 0.5"), ("MABO", "mean average best overlap")):
        axes.plot(counts, [point[key] for point in curve], marker="o", label=label)
    axes.set(title=title, xlabel="proposals per image", ylabel="%", xscale="log", ylim=(0, 102))
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=120)
