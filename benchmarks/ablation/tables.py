"""The measured rows beside the published ones, in Markdown."""

import statistics

from benchmarks.ablation.rows import ACCURACY, COVERAGE, EGOHANDS, OXFORD, Row
from handnet.config import PhaseName

Scores = dict[Row, list[dict[str, float]]]  # each seed's test metrics
TABLES = (
    ("Table 2: detection", OXFORD, ACCURACY),
    ("Table 3: the best 300 proposals, at IoU 0.5", OXFORD, COVERAGE),
    ("Table 6: detection after fine-tuning", EGOHANDS, ACCURACY),
)


def tables(scores: Scores, datasets: dict[PhaseName, str]) -> str:
    lines = ["Test split, in percent: mean ± standard deviation over the seeds (published)."]
    for title, rows, columns in TABLES:
        heads = ["Row", *(column.removeprefix("proposal_") for column in columns), "Seeds"]
        lines += ["", f"{title}, on {datasets[rows[0].phase]}", ""]
        lines += [f"| {' | '.join(heads)} |", "|---" * len(heads) + "|"]
        for row in rows:
            cells = " | ".join(_cell(row, column, scores[row]) for column in columns)
            lines.append(f"| {row.name} | {cells} | {len(scores[row])} |")
    return "\n".join(lines) + "\n"


def _cell(row: Row, column: str, seeds: list[dict[str, float]]) -> str:
    values = [metrics[column] for metrics in seeds]
    mean = f"{statistics.mean(values):.1f}" if values else "failed"
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return mean + spread + (f" ({row.published[column]})" if column in row.published else "")
