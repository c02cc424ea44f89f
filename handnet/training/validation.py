"""Scoring a model on validation data."""

from typing import NamedTuple

from handnet.evaluation.attributes import attribute_metrics, score_attributes
from handnet.evaluation.coco import score_coco
from handnet.evaluation.orientation import orientation_metrics
from handnet.evaluation.sources import Metrics, across_sources, false_alarm_rate, judgeable
from handnet.inference.torch_engine import TorchEngine
from handnet.models.hand_model import HandModel
from handnet.structures import Sample, by_source, has_hands
from handnet.training import distributed


class ValidationScores(NamedTuple):
    metrics: Metrics
    best_threshold: float


def validate(model: HandModel, samples: list[Sample]) -> ValidationScores:
    """Each image goes to exactly one worker, and all workers return the same scores."""
    workers = distributed.world_size()
    own = samples[distributed.rank() :: workers]
    found = TorchEngine(model).find_each((sample.path for sample in own), 0)
    shares = distributed.gather([judgeable(s, f[0]) for s, f in zip(own, found, strict=True)])
    detections = [shares[i % workers][i // workers] for i in range(len(samples))]
    overall, metrics = score_coco(samples, detections), {}
    for name, places in by_source(samples).items():
        part = [samples[place] for place in places], [detections[place] for place in places]
        metrics[name] = false_alarm_rate(*part, overall.best_threshold)
        if has_hands(part[0]):
            coco = overall if len(places) == len(samples) else score_coco(*part)
            described = attribute_metrics(score_attributes(*part))
            described |= orientation_metrics(*part, overall.best_threshold)
            metrics[name] = coco.metrics | described | metrics[name]
    return ValidationScores(across_sources(metrics), overall.best_threshold)
