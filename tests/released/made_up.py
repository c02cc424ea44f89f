"""Stand-ins for what is not committed: weights by their names and shapes, and an image."""

import zlib

import numpy as np


def made_up_weights(shapes):
    weights = {}
    for name, shape in shapes.items():
        mean, spread = (0, np.prod(shape[1:]) ** -0.5) if np.prod(shape[1:]) > 1 else (0.3, 0.05)
        random = np.random.RandomState(zlib.crc32(name.encode()))  # its stream never changes
        weights[name] = random.normal(mean, spread, shape).astype(np.float32)
    return weights


def made_up_image():
    return np.random.RandomState(0).randint(0, 256, (72, 96, 3)).astype(np.uint8)
