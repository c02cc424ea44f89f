"""Running a stage under DVC."""

import argparse
import gc
from collections.abc import Callable

from handnet.config.params import load_settings
from handnet.config.settings import PHASES
from handnet.errors import exit_on_error
from handnet.utils.files import read_json, write_text
from handnet.workflow.fingerprints import fingerprint
from handnet.workflow.paths import DIGEST_FILE, PARAMS, Paths, fingerprint_file, project_cache
from handnet.workflow.phase import Phase

IMAGE_FOLDERS = {"download": "raw", "convert": "dataset", "teach": "taught"}  # see .dvcignore

gc.set_threshold(50_000)  # at the default, collecting is a quarter of the time that imports take


def run_stage(stage: str, work: Callable[[Phase], object]) -> None:
    """Call `work` with the phase that the command line names.

    It fails with a one-line message on bad input, and if the stage's settings, code or source are
    edited while it runs.
    """
    parser = argparse.ArgumentParser(f"python -m pipelines.{stage}", epilog="Run by `dvc repro`.")
    parser.add_argument("phase", choices=PHASES)
    name = parser.parse_args().phase

    def changed_inputs() -> list[str]:
        now = fingerprint(stage, name, load_settings(PARAMS), f"pipelines.{stage}")
        then = read_json(fingerprint_file(stage, name))
        return [f"the {kind} of {stage}-{name}" for kind in now if now[kind] != then[kind]]

    with exit_on_error():
        phase = Phase(name, load_settings(PARAMS), Paths.of(name), changed_inputs=changed_inputs)
        phase.confirm_unchanged()
        work(phase)
        phase.confirm_unchanged()
        if stage in IMAGE_FOLDERS:  # here, since a script may have added to the library's work
            folder = getattr(phase.paths, IMAGE_FOLDERS[stage])
            write_text(folder / DIGEST_FILE, project_cache().digest_path(folder))
