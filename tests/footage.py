"""Generated pictures that resemble each other as photographs and a video's frames do."""

import av
import numpy as np
from label_writers import write_csv
from PIL import Image, ImageDraw
from support import found, tiny_model

from handnet.inference.engine import Engine

SIZE = (160, 120)


def frame(scene, time=0.0):
    """A scene's own backdrop with a disc that moves across it as time goes to 1, and its box."""
    patches = np.random.default_rng(scene).integers(0, 256, (6, 8, 3), np.uint8)
    image, left = Image.fromarray(patches).resize(SIZE), round(10 + 100 * time)
    ImageDraw.Draw(image).ellipse(box := (left, 40, left + 36, 76), "#f0d0b0")
    return image, box


def write_frames(root, frames):
    """From {name: (class, scene, time)}."""
    labels = {}
    for name, (label, *moment) in frames.items():
        image, box = frame(*moment)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        image.save(root / name)
        labels[name] = [(label, *box)]
    write_csv(root, labels, SIZE)


def write_clip(path, scene, times):
    """At ten frames a second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "h264", 10, width=SIZE[0], height=SIZE[1], options={"crf": "8"}
        )
        for time in times:
            container.mux(stream.encode(av.VideoFrame.from_image(frame(scene, time)[0])))
        container.mux(stream.encode())


class DiscFinder(Engine):
    """A detector of that disc by its colour, which counts its passes."""

    def __init__(self, score=0.9, **config):
        self.config = tiny_model(attributes={})[0].config.model_copy(update=config)
        self.score, self.passes = score, 0

    def find(self, image, proposal_count, image_size=None):
        self.passes += 1
        is_disc = abs(np.asarray(image, int) - (0xF0, 0xD0, 0xB0)).max(axis=2) < 8
        rows, columns = (np.flatnonzero(is_disc.sum(axis=a) > 7) for a in (1, 0))
        if not (len(rows) and len(columns)):
            return found(), None
        return found((columns[0], rows[0], columns[-1], rows[-1], self.score)), None

    def reconstruct(self, image, boxes):
        raise NotImplementedError
