"""Rendering hands in any pose, bare or gloved, among things of the same look that are no hands."""

import cv2
import numpy as np

from handnet.data.augment.hand_model import Capsules, random_limb
from handnet.data.augment.materials import CLOTH, SKIN, colour, exposed, glove_colour, noise
from handnet.data.augment.warp import MIN_VISIBLE, Layer
from handnet.data.orientation import rectangle_label
from handnet.structures import box_areas

FAR = -1e4
SIZES = (28, 170)  # of a hand's length, in pixels
GLOVED, HOLDING = 0.6, 0.4  # fractions of the hands


class Canvas:
    """A z-buffer, with the number of the colour that each pixel has."""

    def __init__(self, side: int) -> None:
        self.depth = np.full((side, side), FAR, np.float32)
        self.owner = np.zeros((side, side), np.uint8)
        self.colours = [np.zeros(3, np.float32)]

    def add(self, capsules: Capsules, albedo: np.ndarray) -> int:
        self.colours.append(albedo)
        for ends, radii in zip(*(part.astype(np.float32) for part in capsules), strict=True):
            box = Capsules(ends[None], radii[None]).box
            x1, y1, x2, y2 = np.add(box, (0, 0, 1, 1)).clip(0, len(self.depth)).astype(int)
            x = np.arange(x1, x2, dtype=np.float32) + (0.5 - ends[0, 0])
            y = np.arange(y1, y2, dtype=np.float32)[:, None] + (0.5 - ends[0, 1])
            dx, dy, dz = ends[1] - ends[0]
            along = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-3)).clip(0, 1)
            radius = radii[0] + along * (radii[1] - radii[0])
            height = radius**2 - (x - along * dx) ** 2 - (y - along * dy) ** 2
            depth = ends[0, 2] + along * dz + np.sqrt(height.clip(min=0))
            window = slice(y1, y2), slice(x1, x2)
            is_front = (height > 0) & (depth > self.depth[window])
            self.depth[window][is_front] = depth[is_front]
            self.owner[window][is_front] = len(self.colours) - 1
        return len(self.colours) - 1

    def shaded(self, length: float, random: np.random.Generator) -> np.ndarray:
        """RGB from 0 to 255. `length` is a hand's, which the roughness follows."""
        shape, is_drawn = self.depth.shape, self.owner > 0
        depth = np.where(is_drawn, self.depth, self.depth[is_drawn].min(initial=0))
        cells = max(2, round(len(depth) / length * random.uniform(6, 25)))
        wrinkles = noise(random, shape, cells) * np.float32(
            random.uniform(0, 0.1) * len(depth) / cells
        )
        surface = cv2.GaussianBlur(depth, (0, 0), 0.012 * length) + wrinkles
        slope_y, slope_x = np.gradient(surface)
        light_x, light_y = random.normal(0, 0.8, 2).astype(np.float32)
        facing = (1 - slope_x * light_x - slope_y * light_y) / np.sqrt(
            (1 + slope_x**2 + slope_y**2) * (1 + light_x**2 + light_y**2)
        )
        facing, ambient = facing.clip(0, 1), random.uniform(0.3, 1)
        reach = 2 * round(0.07 * length) + 1
        hollow = ((cv2.blur(depth, (reach, reach)) - depth) / (0.06 * length)).clip(0, 1)
        light = (ambient + (1.6 - ambient) * facing) * (1 - random.uniform(0.2, 0.7) * hollow)
        albedo = np.array(self.colours).take(self.owner, axis=0)
        if random.random() < 0.3:  # a coating, a pattern or stains
            is_other = noise(random, shape, max(2, cells // 3)) > random.uniform(0.5, 1.3)
            albedo[is_other] *= random.uniform(0.2, 1, 3).astype(np.float32)
        gloss = random.uniform(0, 0.35) * cv2.pow(facing, 16)
        return exposed(albedo * light[..., None] + gloss[..., None]).astype(np.uint8)


def render_hands(side: int, random: np.random.Generator) -> Layer:
    """A square layer, transparent around them."""
    length = float(np.exp(random.uniform(*np.log(np.minimum(SIZES, 0.8 * side)))))
    canvas = Canvas(side)

    def somewhere(depth: float = 0) -> tuple[np.ndarray, np.ndarray]:
        place = np.append(random.uniform(0.1, 0.9, 2) * side, random.normal(depth, length / 4))
        return np.eye(3) * length * random.uniform(0.85, 1.15), place

    skin, cloth, hands = colour(random, SKIN), colour(random, CLOTH), {}
    rectangles = []
    cover = glove_colour(random) if random.random() < GLOVED else skin
    for _ in range(random.integers(1, 2 + min(3, int(side / 1.5 / length)))):
        linear, place = somewhere()
        limb = random_limb(random)
        place -= linear @ limb.hand.ends.mean(axis=(0, 1))
        hand, forearm, sleeve, tool = (part.moved(linear, place) for part in limb)
        hands[canvas.add(hand, cover)] = hand.box
        rectangles.append(rectangle_label(hand.corners(limb.heading), has_heading=True))
        canvas.add(forearm, (skin, cover)[random.integers(2)])
        canvas.add(sleeve, cloth)
        if random.random() < HOLDING:
            canvas.add(tool, colour(random, CLOTH))
    for _ in range(random.integers(1, 4)):  # else whatever looks rendered would be a hand
        joints = random.normal(0, 0.3, (random.integers(2, 6), 3))
        lump = Capsules.along(joints, random.uniform(0.04, 0.25, len(joints)))
        canvas.add(lump.moved(*somewhere(-length)), (skin, cover, cloth)[random.integers(3)])

    whole = np.array([*hands.values()])
    boxes = whole.clip(0, side)
    shown = np.bincount(canvas.owner.ravel(), minlength=len(canvas.colours))[[*hands]]
    is_ignored = (box_areas(boxes) < MIN_VISIBLE * box_areas(whole)) | (
        shown < 0.25 * box_areas(boxes)
    )
    sharp = canvas.shaded(length, random), (canvas.owner > 0).astype(np.float32)
    softness = random.uniform(0.5, 1)
    image, opacity = (cv2.GaussianBlur(part, (0, 0), softness) for part in sharp)
    return Layer(
        image, opacity.clip(0, 1), boxes, is_ignored, [{} for _ in hands], np.array(rectangles)
    )
