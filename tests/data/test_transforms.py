from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import augmentation, sample_with, tiny_settings
from torch.utils.data import DataLoader

from handnet.config.settings import AugmentSettings
from handnet.data.loader import EpochBatches
from handnet.data.sample_table import SampleTable
from handnet.structures import Hand, Sample


@pytest.fixture
def white_hand(tmp_path):
    image = Image.new("RGB", (400, 300))
    image.paste("white", (130, 90, 190, 130))
    image.save(tmp_path / "a.png")
    sample = sample_with((130, 90, 190, 130))
    return Sample(tmp_path / "a.png", "a.png", 400, 300, sample.hands)


@pytest.mark.parametrize("image_size", [100, 190, 400])
@pytest.mark.parametrize("seed", range(10))
def test_boxes_follow_the_pixels(white_hand, seed, image_size):
    settings = AugmentSettings(crop_size=384, rotation=40, hand_crops=1, colour=0)
    image, (box,), *_ = augmentation(settings, image_size)(white_hand, seed)
    rows, columns = np.nonzero(image[..., 0] > 127)
    np.testing.assert_allclose(
        box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1.5
    )
    weights = image[..., 0] / image[..., 0].sum()
    centre = [weights.sum(axis) @ (np.arange(384) + 0.5) for axis in (0, 1)]
    np.testing.assert_allclose(box.reshape(2, 2).mean(axis=0), centre, atol=0.1)


def test_a_hand_that_is_mostly_cut_off_is_ignored(white_hand):
    settings = AugmentSettings(crop_size=96, rotation=0, hand_crops=0, scale=(1, 1))
    crops = [augmentation(settings, 400)(white_hand, seed) for seed in range(60)]
    seen = [
        (np.prod(c.boxes[0, 2:] - c.boxes[0, :2]), c.is_ignored[0]) for c in crops if len(c.boxes)
    ]
    assert {is_ignored for _, is_ignored in seen} == {True, False}
    assert all(is_ignored == (area < 60 * 40 / 2) for area, is_ignored in seen)


def test_a_hand_that_is_marked_as_ignored_stays_so(white_hand):
    sample = replace(white_hand, hands=(replace(white_hand.hands[0], ignored=True),))
    crop = augmentation(AugmentSettings(hand_crops=1), 200)(sample, seed=0)
    assert crop.is_ignored.tolist() == [True]


@pytest.mark.slow
def test_colours_differ_by_sample_and_epoch_but_not_by_loader(tmp_path):
    Image.new("RGB", (96, 96), (160, 110, 70)).save(tmp_path / "plain.png")
    plain = Sample(tmp_path / "plain.png", "plain.png", 96, 96, hands=())

    def colours(epoch, loaders):
        batches = EpochBatches(
            SampleTable([plain]), {}, tiny_settings().pretrain, seed=0, epoch=epoch
        )
        loader = DataLoader(batches, batch_size=None, num_workers=loaders)
        return [tuple(image[:, 32, 32].tolist()) for batch in loader for image in batch.images]

    assert colours(0, loaders=0) == colours(0, loaders=2)
    jittered = [c for c in colours(0, 2) + colours(1, 2) if c != (160, 110, 70)]
    assert len(set(jittered)) == len(jittered) > 8


@pytest.mark.parametrize("workers", [2, 3, 4])
def test_workers_share_the_crops_of_one(dataset, workers):
    def crops(rank, size):
        batches = EpochBatches(
            SampleTable(dataset.splits["train"]), {}, tiny_settings().pretrain, 0, 1, rank, size
        )
        return [
            (n, *pair)
            for n, b in enumerate(batches)
            for pair in zip(b.names, b.seeds.tolist(), strict=True)
        ]

    assert sorted(c for rank in range(workers) for c in crops(rank, workers)) == sorted(crops(0, 1))


def test_short_epochs_still_use_every_image_equally(dataset):
    epochs = (
        EpochBatches(SampleTable(dataset.splits["train"]), {}, tiny_settings().pretrain, 0, n)
        for n in range(3)
    )
    uses = Counter(name for batches in epochs for batch in batches for name in batch.names)
    assert list(uses.values()) == [2] * 12


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("image_size", [64, 200, 700])
def test_a_large_jpeg_that_is_decoded_small_keeps_its_boxes(tmp_path, orientation, image_size):
    upright, exif = Image.new("RGB", (1603, 1205)), Image.Exif()
    upright.paste("white", box := (700, 400, 900, 640))
    exif[0x0112] = orientation
    upright.rotate(90 * (orientation == 6), expand=True).save(tmp_path / "a.jpg", exif=exif)
    sample = Sample(tmp_path / "a.jpg", "a.jpg", *upright.size, (Hand(box),))
    settings = AugmentSettings(crop_size=1024, rotation=0, colour=0, scale=(1, 1))
    crop = augmentation(settings, image_size)(sample, seed=0)
    bright = Image.fromarray(crop.image[..., 0] > 127).getbbox()
    np.testing.assert_allclose(bright, crop.boxes[0], atol=1)
