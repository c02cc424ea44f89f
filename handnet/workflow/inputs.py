"""The stage `inputs`: refusing bad settings, and noting what DVC cannot see for itself.

DVC cannot depend on a source that may be a URL, on a `models:/` address, or on just the modules
that a stage imports. It can depend on the digests that this stage writes.
"""

from pathlib import Path

from handnet.config.params import load_settings
from handnet.config.presets import preset_backbones
from handnet.config.settings import PHASES, PhaseName, Settings
from handnet.data.download.locations import check_mirrors
from handnet.errors import HandnetError, exit_on_error
from handnet.models.model_folder import CONFIG_FILE
from handnet.utils.files import write_json
from handnet.workflow.fingerprints import PHASE_KEYS, fingerprint
from handnet.workflow.paths import (
    PARAMS,
    WORK,
    Paths,
    fingerprint_file,
    names_a_cluster,
    project_root,
)
from handnet.workflow.sources import local_paths, located_sources, unlabelled_paths
from handnet.workflow.start_model import write_start_marker


@exit_on_error()
def note_inputs() -> None:
    """Check `params.yaml`, and write the digests of each stage's settings, code and source."""
    settings = load_settings(PARAMS)
    Path("data").mkdir(exist_ok=True)  # git cannot hold it empty
    check_inputs(settings)
    check_output(settings, project_root() / Paths.of("finetune").model)
    if settings.finetune.start != "pretrain":
        try:
            write_start_marker(settings.finetune.start)
        except HandnetError as error:
            raise HandnetError(f"finetune.start: {error}") from None
    for phase in PHASES:
        for stage in PHASE_KEYS:
            digests = fingerprint(stage, phase, settings, f"pipelines.{stage}")
            write_json(fingerprint_file(stage, phase), digests)


def phases_to_run(settings: Settings) -> tuple[PhaseName, ...]:
    return PHASES if settings.finetune.start == "pretrain" else ("finetune",)


def check_settings(settings: Settings) -> None:
    """What their types alone do not refuse."""
    for name in PHASES:
        try:
            for entry in located_sources(settings.phase(name)).values():
                check_mirrors(entry.mirrors, entry.sha256)
        except HandnetError as error:
            raise HandnetError(f"{_source_key(settings, name)}: {error}") from None
    if settings.model.backbone not in preset_backbones():
        from handnet.models.backbones.timm_backbone import check_backbone_name

        check_backbone_name(settings.model.backbone)


def check_inputs(settings: Settings) -> None:
    """Now, and not after an hour of downloading."""
    check_settings(settings)
    for name in PHASES:
        key = _source_key(settings, name)
        for path in local_paths(settings.phase(name)):
            if name in phases_to_run(settings) and not path.exists():
                raise HandnetError(f"{key}: there is no file or folder {path}")
            _refuse_overlap(key, path, project_root() / WORK)
        for path in unlabelled_paths(settings.phase(name)):
            if name in phases_to_run(settings) and not path.exists():
                raise HandnetError(f"{name}.unlabelled: there is no file or folder {path}")
            _refuse_overlap(f"{name}.unlabelled", path, project_root() / WORK)
    if names_a_cluster():
        from handnet.cluster.session import ray_session  # Ray is slow to import
        from handnet.training.placement import choose_placement
        from handnet.workflow.workspace import open_storage

        with ray_session(settings.compute, open_storage(settings.compute)) as nodes:
            choose_placement(settings.compute, settings.finetune.crops_per_pass, nodes)


def check_output(settings: Settings, model: Path) -> None:
    """`model` is the folder that will be written."""
    for name in PHASES:
        if teacher := settings.phase(name).teacher:
            own = model if name == "finetune" else project_root() / Paths.of(name).model
            _refuse_overlap(f"{name}.teacher", project_root() / Path(teacher).expanduser(), own)
    start = project_root() / Path(settings.finetune.start).expanduser()
    if (start / CONFIG_FILE).exists():
        _refuse_overlap("finetune.start", start, model)


def _source_key(settings: Settings, phase: PhaseName) -> str:
    return f"{phase}.sources" if settings.phase(phase).sources else f"{phase}.source"


def _refuse_overlap(setting: str, path: Path, rewritten: Path) -> None:
    path, rewritten = path.resolve(), rewritten.resolve()
    if path.is_relative_to(rewritten) or rewritten.is_relative_to(path):
        raise HandnetError(
            f"{setting}: {path} overlaps {rewritten}, which a run rewrites; use a copy elsewhere"
        )
