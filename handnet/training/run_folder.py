"""A run that keeps itself in a folder, and so survives the process that trains it."""

import tempfile
import time
import uuid
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from handnet.training import distributed
from handnet.training.checkpoints import Checkpoints
from handnet.training.history import (
    HISTORY_FILE,
    Record,
    TrainingEvent,
    decode_history,
    encode_history,
)
from handnet.training.loop import Trainer
from handnet.utils.storage import Folder


class RunFolder:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.checkpoints = folder / "checkpoints"
        self.model = folder / "model"

    def key(self) -> str:
        """Names the run in MLflow, however often it is resumed."""
        with suppress(FileNotFoundError):
            return self.folder.read("key").decode()
        self.folder.write("key", uuid.uuid4().hex.encode())
        return self.key()

    def history(self) -> list[Record] | None:
        """That of the finished run. It is written last, so it also says that the model is there."""
        with suppress(FileNotFoundError):
            return decode_history(self.folder.read(HISTORY_FILE))
        return None

    def train(
        self, trainer: Trainer, checkpoint_seconds: float
    ) -> Generator[TrainingEvent, None, None]:
        """Train from the last checkpoint to the end. All workers read, and the first writes."""
        checkpoints, is_writer = Checkpoints(self.checkpoints), distributed.rank() == 0
        state = checkpoints.load()
        for name in checkpoints.damaged:
            yield f"warning: passing over the damaged checkpoint {self.checkpoints / name}"
        if state:
            trainer.load_state_dict(state)
            del state
            yield f"resuming from step {trainer.steps_done}"
            yield list(trainer.history)
        due = time.monotonic() + checkpoint_seconds
        try:
            for record in trainer.run():
                if is_writer and (record.is_validation or time.monotonic() >= due):
                    checkpoints.save(trainer.state_dict(), record.position)
                    due = time.monotonic() + checkpoint_seconds
                yield [record]
        finally:
            checkpoints.wait()
        if is_writer:
            with tempfile.TemporaryDirectory() as scratch:
                trainer.best.save(Path(scratch))
                self.model.upload(Path(scratch))
            self.folder.write(HISTORY_FILE, encode_history(trainer.history))
