"""Which crops each worker sees in each forward pass."""

import math

import numpy as np
import torch
from torch.utils.data import Dataset

from handnet.config.settings import Recipe
from handnet.data.sample_table import SampleTable
from handnet.data.sampling import Sampler
from handnet.data.transforms import Augmentation, Crop
from handnet.structures import UNLABELLED, Attributes, Batch


def steps_per_epoch(recipe: Recipe, image_count: int) -> int:
    return math.ceil((recipe.crops_per_epoch or image_count) / recipe.batch_size)


class EpochBatches(Dataset[Batch]):
    """One worker's share of each forward pass of one epoch.

    The seed and the epoch decide every crop. The number of workers decides only who takes it.
    """

    def __init__(
        self,
        samples: SampleTable,
        attributes: Attributes,
        recipe: Recipe,
        seed: int,
        epoch: int,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        self.samples, self.attributes = samples, attributes
        sampler = Sampler(samples, seed)
        self.augment = Augmentation(recipe.augment, recipe.detection, sampler.draw)
        count = steps_per_epoch(recipe, len(samples)) * recipe.batch_size
        indices = sampler.indices(epoch * count, (epoch + 1) * count)
        seeds = np.random.default_rng([seed, 1, epoch]).integers(2**31, size=count)
        passes = np.column_stack([indices, seeds]).reshape(-1, recipe.crops_per_pass, 2)
        self.passes = passes[:, rank::world_size]

    def __len__(self) -> int:
        return len(self.passes)

    def __getitem__(self, index: int) -> Batch:
        indices, seeds = self.passes[index].T.tolist()
        samples = [self.samples[i] for i in indices]
        crops = [self.augment(sample, seed) for sample, seed in zip(samples, seeds, strict=True)]
        return collate(crops, self.attributes, seeds, [sample.name for sample in samples])


def collate(crops: list[Crop], attributes: Attributes, seeds: list[int], names: list[str]) -> Batch:
    most = max(1, *(len(crop.boxes) for crop in crops))
    boxes, rectangles = torch.zeros(2, len(crops), most, 4)
    is_hand, is_ignored = torch.zeros(2, len(crops), most, dtype=torch.bool)
    labels = {name: torch.full(is_hand.shape, UNLABELLED) for name in attributes}
    for row, crop in enumerate(crops):
        count = len(crop.boxes)
        boxes[row, :count] = torch.from_numpy(crop.boxes)
        rectangles[row, :count] = torch.from_numpy(crop.rectangles)
        is_hand[row, :count] = torch.from_numpy(~crop.is_ignored)
        is_ignored[row, :count] = torch.from_numpy(crop.is_ignored)
        for column, known in enumerate(crop.attributes):
            for name, value in known.items():
                if value in attributes.get(name, ()):  # an ignored hand may have any other
                    labels[name][row, column] = attributes[name].index(value)
    images = torch.from_numpy(np.stack([crop.image for crop in crops])).permute(0, 3, 1, 2)
    is_exhaustive = torch.tensor([crop.is_exhaustive for crop in crops])
    hands = boxes, is_hand, is_ignored, rectangles
    return Batch(images, *hands, is_exhaustive, labels, torch.tensor(seeds), names)
