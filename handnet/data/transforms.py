"""Turning a labelled image into a training crop."""

from typing import NamedTuple

import numpy as np

from handnet.config.settings import AugmentSettings, DetectionSettings
from handnet.data.augment.camera import camera_effects
from handnet.data.augment.compositing import cut_out_hands, mosaic, over, panel_sizes, plain
from handnet.data.augment.gloves import put_on_gloves
from handnet.data.augment.rendering import render_hands
from handnet.data.augment.warp import Draw, Framing, Layer, Warper
from handnet.structures import Sample

SMALL_HAND = 0.35  # of the crop: it leaves room for a mosaic
PANEL_HAND = 0.75  # of a panel, at most
MOSTLY_COVERED = 0.85  # of a crop, which then needs no picture behind it
BACKDROPS = 0.7  # the fraction of those that are not, and get one


class Crop(NamedTuple):
    image: np.ndarray  # (size, size, 3) uint8
    boxes: np.ndarray  # (G, 4)
    is_ignored: np.ndarray  # (G,)
    attributes: list[dict[str, str]]  # of each hand, as the crop shows it
    rectangles: np.ndarray  # (G, 4)
    is_exhaustive: bool = True


class Augmentation:
    def __init__(self, settings: AugmentSettings, detection: DetectionSettings, draw: Draw) -> None:
        self.settings, self.detection, self.draw = settings, detection, draw
        self.camera = camera_effects(settings)

    def __call__(self, sample: Sample, seed: int) -> Crop:
        random, side = np.random.default_rng(seed), self.settings.crop_size
        warper = Warper(self.settings, self.detection, self.draw, random)
        framing = warper.frame(sample)
        if random.random() < self.settings.rendered:
            layer = over(render_hands(side, random), warper.backdrop(sample))
        elif framing.hand_side < SMALL_HAND * side and random.random() < self.settings.mosaic:
            framings = [framing, *(warper.frame(self.draw(random, None)) for _ in range(3))]
            panels = zip(framings, panel_sizes(side, random), strict=True)
            layer = mosaic(
                [self._layer(warper, f.within(PANEL_HAND * min(size)), size) for f, size in panels]
            )
        else:
            layer = self._layer(warper, framing, (side, side))
        layer = self._fill_background(warper, layer)
        # Without a seed per sample, every loader process and epoch repeats the same colours.
        self.camera.set_random_seed(seed)
        image = self.camera(image=layer.image)["image"]
        labels = layer.boxes, layer.is_ignored, layer.attributes, layer.rectangles
        return Crop(image, *labels, sample.source.is_exhaustive)

    def _layer(self, warper: Warper, framing: Framing, size: tuple[int, int]) -> Layer:
        layer = warper.place(framing, size)
        if warper.random.random() < self.settings.paste:
            cut_out_hands(layer, framing.scale)
        if warper.random.random() < self.settings.gloves:
            put_on_gloves(layer, warper.random)
        return layer

    def _fill_background(self, warper: Warper, layer: Layer) -> Layer:
        """Black, as detection pads. With `paste`, also another picture or another colour."""
        random, side = warper.random, self.settings.crop_size
        if not self.settings.paste:
            return over(layer, plain(side, 0))
        if layer.opacity.mean() < MOSTLY_COVERED and random.random() < BACKDROPS:
            layer = over(layer, warper.backdrop(self.draw(random, None)))
        colours = [0, random.integers(256, size=1), random.integers(256, size=3)]
        return over(layer, plain(side, colours[random.integers(len(colours))]))  # type: ignore[arg-type]
