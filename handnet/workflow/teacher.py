"""Running the model that a phase's `teacher` names."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from handnet.data.download.locations import ARCHIVE_ENDING, local_path
from handnet.data.download.sources import opened
from handnet.data.mixture import read_phase_data, write_mixture
from handnet.errors import HandnetError
from handnet.inference.detector import HandDetector
from handnet.labelling.ensemble import Ensemble
from handnet.labelling.teacher import Teacher
from handnet.labelling.teaching import taught_parts
from handnet.models.model_folder import model_digest
from handnet.training.placement import local_device
from handnet.utils.files import digest_json
from handnet.workflow.fingerprints import code_digests
from handnet.workflow.paths import in_project
from handnet.workflow.phase import Phase
from handnet.workflow.start_model import starting_model, teacher_digest


def write_taught(phase: Phase) -> dict[str, str]:
    """Returns the tags that say which model taught."""
    own, paths = phase.own, phase.paths
    assert own.teacher
    phase.watch(paths.dataset)
    with ExitStack() as stack:
        folder = stack.enter_context(starting_model(own.teacher))
        assert folder is not None
        code = code_digests(Teacher.__module__)
        key = digest_json([teacher_digest(str(folder)), own.teacher_views, code])[:16]
        for stale in {*paths.teacher_cache.glob("*")} - {paths.teacher_cache / key}:
            shutil.rmtree(stale)
        detector = HandDetector.load(folder, local_device(phase.settings.compute))
        teacher = Teacher(Ensemble(detector, own.teacher_views), paths.teacher_cache / key)
        try:
            unlabelled = [_files_of(in_project(source), stack) for source in own.unlabelled or ()]
            dataset = read_phase_data(paths.dataset)
            parts = taught_parts(dataset, teacher, unlabelled, own.unlabelled_share)
        except HandnetError as error:
            raise HandnetError(f"{phase.name}.teacher: {error}") from error
        shutil.rmtree(paths.taught, ignore_errors=True)
        write_mixture(parts, paths.taught)
        return {"teacher.model": own.teacher, "teacher.digest": model_digest(folder)}


def _files_of(source: str, stack: ExitStack) -> Path:
    path = local_path(source)
    return (
        path
        if path and not ARCHIVE_ENDING.search(path.name)
        else stack.enter_context(opened(source))
    )
