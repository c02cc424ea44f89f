"""A hand in a random pose, as capsules in space. Its length from wrist to fingertips is about 1.

In its own frame the fingers point along y, the thumb lies towards x, and the palm faces z.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

# From the index to the little finger.
KNUCKLES = np.array([[0.14, 0.49, 0], [0.045, 0.51, -0.01], [-0.05, 0.49, 0], [-0.14, 0.44, 0.02]])
LENGTHS = np.array([0.43, 0.47, 0.44, 0.35])
RADII = np.array([0.052, 0.053, 0.05, 0.045])
PHALANGES = np.array([0.48, 0.3, 0.22])  # of a finger's length
FIST = np.radians([80, 100, 60])  # the bend at each of a finger's joints
THUMB_BASE, THUMB_BONES = np.array([0.08, 0.1, 0.03]), np.array([0.22, 0.18, 0.13])


class Capsules(NamedTuple):
    ends: np.ndarray  # (N, 2, 3)
    radii: np.ndarray  # (N, 2), at each end

    @classmethod
    def along(cls, joints: np.ndarray, radii: np.ndarray) -> "Capsules":
        return cls(np.stack([joints[:-1], joints[1:]], 1), np.stack([radii[:-1], radii[1:]], 1))

    @classmethod
    def joined(cls, parts: list["Capsules"]) -> "Capsules":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def moved(self, linear: np.ndarray, shift: np.ndarray) -> "Capsules":
        return Capsules(self.ends @ linear.T + shift, self.radii * np.linalg.norm(linear[0]))

    @property
    def box(self) -> np.ndarray:
        """As seen along z."""
        points, radii = self.ends[..., :2].reshape(-1, 2), self.radii.reshape(-1, 1)
        return np.concatenate([(points - radii).min(axis=0), (points + radii).max(axis=0)])

    def corners(self, heading: np.ndarray) -> np.ndarray:
        """Of the rectangle around them that lies along a unit vector, the wrist's edge first."""
        turn = np.array([[-heading[1], heading[0], 0], [*heading, 0], [0, 0, 1]])
        left, wrist, right, tips = self.moved(turn, np.zeros(3)).box
        return np.array([(left, wrist), (right, wrist), (right, tips), (left, tips)]) @ turn[:2, :2]


class Limb(NamedTuple):
    hand: Capsules
    forearm: Capsules
    sleeve: Capsules
    tool: Capsules  # that the hand may hold

    @property
    def heading(self) -> np.ndarray:
        """From the wrist to the middle of the hand, as seen along z."""
        reach = self.hand.ends[..., :2].mean(axis=(0, 1)) - self.forearm.ends[0, 0, :2]
        return reach / np.linalg.norm(reach)


def random_limb(random: np.random.Generator) -> Limb:
    """Seen from any side, but mostly with its length across the view."""
    curls = (random.beta(0.9, 1.1) + random.normal(0, 0.12, 4)).clip(0, 1)
    if random.random() < 0.3:  # a gesture, or a pinch
        curls = np.where(random.random(4) < 0.5, random.uniform(0, 0.3), random.uniform(0.6, 1))
    thickness, spread = random.uniform(0.9, 1.25), random.uniform(0, 0.2)
    parts = [_finger(n, curls[n], spread, thickness, random) for n in range(4)]
    hand = Capsules.joined([*parts, _thumb(curls.mean(), thickness, random)])

    elbow = Rotation.from_rotvec(random.normal(0, (0.35, 0, 0.2))).apply([0, -1.0, 0])
    forearm = Capsules.along(np.outer([0, 1.3], elbow), np.array([0.125, 0.2]))
    cuff, width = random.uniform(0.25, 1.2), random.uniform(0.17, 0.26)
    sleeve = Capsules.along(np.outer([cuff, 3], elbow), np.array([width, 0.32]))
    axis = random.normal(0, (1, 0.6, 0.4)) * random.uniform(0.3, 0.8)
    grip, radius = np.array([0.05, 0.55, 0.2]), random.choice([0.015, 0.03, 0.1])
    tool = Capsules.along(np.array([grip - axis / 2, grip + axis]), np.full(2, radius))

    angles = random.uniform(-np.pi, np.pi), random.normal(0, 0.45), random.uniform(-np.pi, np.pi)
    turn = Rotation.from_euler("yxz", angles).as_matrix() * [random.choice([-1, 1]), 1, 1]
    return Limb(*(part.moved(turn, np.zeros(3)) for part in (hand, forearm, sleeve, tool)))


def _finger(
    number: int, curl: float, spread: float, thickness: float, random: np.random.Generator
) -> Capsules:
    """With its bone in the palm."""
    bends = np.cumsum(FIST * (curl * random.uniform(0.7, 1.15, 3) + 0.04))
    splay = (1.2 - number) * spread * (1 - curl)
    directions = [np.sin(splay) * np.cos(bends), np.cos(splay) * np.cos(bends), np.sin(bends)]
    steps = np.column_stack(directions) * (LENGTHS[number] * PHALANGES)[:, None]
    knuckle = KNUCKLES[number]
    joints = np.vstack([knuckle * [0.4, 0.15, 0], knuckle, knuckle + steps.cumsum(axis=0)])
    radii = thickness * RADII[number] * np.array([1.75, 1.2, 0.98, 0.86, 0.76])
    return Capsules.along(joints, radii)


def _thumb(curl: float, thickness: float, random: np.random.Generator) -> Capsules:
    opposed = np.clip(curl + random.normal(0, 0.3), 0, 1)
    outwards = random.uniform(0.5, 1.1) - np.arange(3) * random.uniform(0, 0.6) * (opposed + 0.3)
    forwards = 0.2 + opposed * np.array([0.6, 0.9, 1.1])
    directions = np.column_stack(
        [np.sin(outwards) * np.cos(forwards), np.cos(outwards), np.sin(outwards) * np.sin(forwards)]
    )
    joints = np.vstack(
        [THUMB_BASE, THUMB_BASE + (directions * THUMB_BONES[:, None]).cumsum(axis=0)]
    )
    return Capsules.along(joints, thickness * np.array([0.1, 0.072, 0.056, 0.046]))
