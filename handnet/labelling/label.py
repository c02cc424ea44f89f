"""From pictures and videos to a model-labelled dataset."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from handnet.data.ingest.convert import refuse_writing_into
from handnet.errors import HandnetError
from handnet.inference.video.inputs import Input, as_named, list_inputs
from handnet.labelling.ensemble import Ensemble
from handnet.labelling.folder import LabelledFolder, growing
from handnet.labelling.frames import Picture, Variety, pictures_in
from handnet.utils.files import digest_path
from handnet.utils.progress import progress_bar

INTERVAL = 0.5  # seconds between a video's candidate frames
BATCH, FLUSH_SECONDS = 16, 30.0


@dataclass
class Outcome:
    added: int = 0
    duplicates: int = 0
    files: set[str] = field(default_factory=set)  # their digests
    problems: list[str] = field(default_factory=list)  # one for each unreadable file


def media_in(arguments: list[str], out: Path) -> list[Input]:
    for named in map(as_named, arguments):
        if isinstance(named, str):
            raise HandnetError("labelling takes files and folders; record a stream or camera first")
        if not named.exists():
            raise HandnetError(f"there is no file or folder {named}")
        refuse_writing_into(named, out)
    inputs, _ = list_inputs(arguments, None)
    if empty := [given.name for given in inputs if Path(given.source).is_dir()]:
        raise HandnetError(f"{empty[0]} holds no image or video")
    return inputs


def label_into(
    out: Path, ensemble: Ensemble, inputs: list[Input], interval: float = INTERVAL
) -> Outcome:
    """Add what `out` has never had."""
    outcome, flushed = Outcome(), time.monotonic()
    with (
        growing(out, ensemble.detector.engine.config.terms) as folder,
        progress_bar("Labelling", len(inputs)) as show,
    ):
        finished: list[str] = []
        pictures = _new_pictures(inputs, interval, folder, outcome, finished, show)
        while batch := [*islice(pictures, BATCH)]:
            adjacent = [[frame.upright() for frame in picture.adjacent] for picture in batch]
            labels = ensemble.label([picture.image for picture in batch], adjacent)
            for picture, labelled in zip(batch, labels, strict=True):
                folder.add(picture, labelled)
            outcome.added += len(batch)
            folder.done.update(finished)
            if time.monotonic() - flushed > FLUSH_SECONDS:
                folder.flush()
                flushed = time.monotonic()
        folder.done.update(finished)
    return outcome


def _new_pictures(
    inputs: list[Input],
    interval: float,
    folder: LabelledFolder,
    outcome: Outcome,
    finished: list[str],
    show: Callable[[float], None],
) -> Iterator[Picture]:
    """Those done before still pass through `Variety`, so a resumed run chooses as a whole one."""
    among_photographs = Variety()
    for number, given in enumerate(inputs):
        variety = Variety() if given.is_video else among_photographs
        try:
            outcome.files.add(digest := digest_path(Path(given.source)))
            if (whole := f"{digest}/{interval:g}") in folder.done or whole in finished:
                continue
            for picture in pictures_in(given, digest, interval):
                show(number + picture.position)
                if not variety.admits(picture.image):
                    outcome.duplicates += 1
                elif picture.origin not in folder.done:
                    yield picture
            finished += [whole] * given.is_video
        except (HandnetError, OSError) as error:
            outcome.problems.append(str(error))
