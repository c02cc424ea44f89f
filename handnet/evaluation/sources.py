"""Scoring sources that label all hands, some or none, and several of them together."""

import statistics

from handnet.structures import Detections, Sample, box_ious

FALSE_ALARM_RATE = "false_alarm_rate"
MODEL_LABELLED = "model_labelled"  # among the figures, if those are agreement with a model
AGREEMENT = "A model made these labels, so the figures are agreement with it, and not accuracy."
NEARBY = 0.1  # the IoU from which a detection is an attempt at a labelled hand

Metrics = dict[str, float]


def judgeable(sample: Sample, found: Detections) -> Detections:
    """Where only some hands are labelled, a detection away from those may well be right."""
    if sample.source.is_exhaustive:
        return found
    return found.select(box_ious(found.boxes, sample.boxes).max(axis=1, initial=0) > NEARBY)


def false_alarm_rate(
    samples: list[Sample], detections: list[Detections], threshold: float
) -> Metrics:
    """The percentage of the images without hands that get a detection, if there are such images."""
    alarms = [
        bool(len(found.above(threshold)))
        for sample, found in zip(samples, detections, strict=True)
        if sample.source.is_exhaustive and not sample.hands
    ]
    return {FALSE_ALARM_RATE: 100 * statistics.mean(alarms)} if alarms else {}


def across_sources(metrics: dict[str, Metrics]) -> Metrics:
    """Each figure's mean over the sources that have it, then each source's own as `name/figure`."""
    keys = dict.fromkeys(key for own in metrics.values() for key in own)
    means = {k: statistics.fmean(own[k] for own in metrics.values() if k in own) for k in keys}
    return means | {
        f"{name}/{k}": v for name, own in metrics.items() for k, v in own.items() if name
    }


def of_each_source(metrics: Metrics, figure: str, prefix: str = "") -> Metrics:
    """By source, from what `across_sources` gave."""
    names = (key.removeprefix(prefix).rpartition("/") for key in metrics if key.startswith(prefix))
    return {
        name: metrics[f"{prefix}{name}/{key}"] for name, _, key in names if name and key == figure
    }
