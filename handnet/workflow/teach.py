"""The stage `teach`."""

from handnet.utils.files import write_json
from handnet.workflow.phase import Phase

TEACHER_FILE = "teacher.json"


def teach(phase: Phase) -> None:
    """Write `paths.taught`: the dataset with a teacher's labels, if the phase has a teacher."""
    tags = {}
    if phase.own.teacher:
        from handnet.workflow.teacher import write_taught  # PyTorch is slow to import

        tags = write_taught(phase)
    write_json(phase.paths.taught / TEACHER_FILE, tags)
