"""Settings, batches and samples that are small enough for quick tests."""

import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from handnet import HandDetector
from handnet.config.presets import preset_settings
from handnet.config.settings import DataSettings, DetectionSettings
from handnet.data.ingest.convert import read_source
from handnet.data.loader import collate
from handnet.data.transforms import Augmentation, Crop
from handnet.inference.torch_engine import TorchEngine
from handnet.structures import Detections, Hand, Sample
from handnet.training.initial_weights import initial_model

REPOSITORY = Path(__file__).parent.parent
ATTRIBUTES = {"side": ("left", "right")}
TINY = [
    "model.channels=8",
    "model.head_width=16",
    "model.latent_channels=4",
    "model.decoder_width=4",
    "model.discriminator_width=4",
    *(
        f"{phase}.{setting}"
        for phase in ("pretrain", "finetune")
        for setting in (
            "epochs=2",
            "crops_per_epoch=8",
            "batch_size=4",
            "schedule.warmup_steps=0",
            "augment.crop_size=64",
            "detection.image_size=96",
            "detection.coarse_size=null",
            "detection.anchor_sizes=[12, 48]",
        )
    ),
]
# What the presets other than the papers' switch on.
TUNED = [
    "model.neck=deep",
    "model.scores=overlap",
    "pretrain.optimizer.kind=muon",
    "pretrain.detection.voting=0.6",
    "pretrain.detection.coarse_size=64",
]
NANO = [
    "model.architecture=nano",
    "pretrain.detection.voting=0.6",
    "pretrain.detection.antialias=false",
]
LOCAL_SE = ["model.backbone=test_efficientnet", "pretrain.detection.se_window=64"]


def tiny_settings(*overrides):
    return preset_settings("demo", [*TINY, *overrides])


def tiny_model(*overrides, attributes=ATTRIBUTES, orientation=None):
    """A model, and the recipe that it was built for."""
    settings = tiny_settings(*overrides)
    recipe = settings.pretrain
    return initial_model(
        settings.model, recipe, attributes, settings.seed, None, orientation
    ), recipe


def augmentation(settings, image_size, others=(), coarse_size=None):
    detection = DetectionSettings(image_size=image_size, coarse_size=coarse_size)
    return Augmentation(settings, detection, lambda random, _: others[random.integers(len(others))])


def detector_of(model):
    return HandDetector(TorchEngine(model))


def source_dataset(folder, **settings):
    return read_source(folder, "mine", DataSettings(**settings))


def random_batch(hand_counts, first_seed=0):
    """Crops of noise. Each depends only on its own seed, which counts up from `first_seed`."""
    crops, seeds = [], list(range(first_seed, first_seed + len(hand_counts)))
    for count, seed in zip(hand_counts, seeds, strict=True):
        random = np.random.default_rng(seed)
        corners = random.uniform(0, 30, (count, 2))
        boxes = np.hstack([corners, corners + random.uniform(12, 30, (count, 2))])
        image = random.integers(0, 256, (64, 64, 3), dtype=np.uint8)
        sides = [{"side": side} for side in random.choice(ATTRIBUTES["side"], count)]
        rectangles = np.column_stack(
            [random.uniform(0, 6, count), *np.full((2, count), 20), [1] * count]
        )
        crops.append(Crop(image, boxes, np.zeros(count, dtype=bool), sides, rectangles))
    return collate(
        crops, ATTRIBUTES, [10 * seed for seed in seeds], [f"{seed}.jpg" for seed in seeds]
    )


def losses_of(step, *passes):
    step(list(passes))
    return step.losses.read()


def weights_of(module):
    return {name: value.detach().clone() for name, value in module.state_dict().items()}


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def sample_with(*boxes, name="a.jpg", video=None):
    """Each hand's corners are those of its box."""
    hands = tuple(
        Hand((x1, y1, x2, y2), corners=((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
        for x1, y1, x2, y2 in boxes
    )
    return Sample(Path(name), name, 500, 500, hands, video)


def found(*rows):
    """Detections from rows of x1, y1, x2, y2, score."""
    table = np.array(rows, dtype=float).reshape(-1, 5)
    return Detections(table[:, :4], table[:, 4])


@contextmanager
def full_disk(room):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
