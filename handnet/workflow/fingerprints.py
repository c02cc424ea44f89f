"""What decides each stage's result, besides the outputs of the stages before it."""

import ast
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from handnet.config.settings import ARCHITECTURES, DataSettings, PhaseName, Recipe, Settings
from handnet.utils.files import digest_json, digest_path
from handnet.workflow.paths import project_cache
from handnet.workflow.sources import local_paths, located_sources, unlabelled_paths

OWN_PACKAGES = ("handnet", "pipelines")
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
PHASE_KEYS = {
    "download": ("source", "sha256"),
    "convert": (*DataSettings.model_fields, "sources"),
    "teach": ("teacher", "teacher_views", "unlabelled", "unlabelled_share"),
    "train": (*Recipe.model_fields, "start", "retain"),
    "evaluate": (),
    "register": ("name",),
}
ENTRY_KEYS = {"download": {"source", "name", "sha256", "folder", "files"}, "train": {"terms"}}


def fingerprint(
    stage: str, phase: PhaseName, settings: Settings, script: str = ""
) -> dict[str, Any]:
    """`script` is the project's module that calls the stage, if there is one."""
    values = settings.phase(phase).model_dump(mode="json", include=set(PHASE_KEYS[stage]))
    if stage in ENTRY_KEYS:  # so that a new weight, say, unpacks nothing again
        entries = settings.phase(phase).entries
        values["sources"] = [{k: getattr(e, k) for k in ENTRY_KEYS[stage]} for e in entries]
    if stage == "train":
        values |= settings.model_dump(mode="json", include={"seed", "model"})
    if stage == "convert":
        values["names"] = [*located_sources(settings.phase(phase))]
    if stage == "evaluate":
        values |= settings.viva.model_dump()
    code = code_digests(script or f"handnet.workflow.{stage}")
    result: dict[str, Any] = {"settings": digest_json(values), "code": code}
    if stage == "download":
        paths = local_paths(settings.phase(phase))
        result["source"] = _digest_sources(paths)
    if stage == "register":
        result["code"] |= code_digests("handnet.workflow.publish")  # which it imports late
    if stage == "teach" and (teacher := settings.phase(phase).teacher):
        # Late, or every stage would depend on the code that reads models.
        from handnet.workflow.start_model import teacher_digest

        paths = unlabelled_paths(settings.phase(phase))
        result["code"] |= code_digests("handnet.workflow.teacher")  # which it imports late
        result["teacher"] = teacher_digest(teacher)
        result["source"] = _digest_sources(paths)
    return result


def _digest_sources(paths: list[Path]) -> str:
    return digest_json([project_cache().digest_path(path) for path in paths if path.exists()])


def code_digests(module: str) -> dict[str, str]:
    """The digest of a module, and of each module of ours that importing it loads."""
    digests: dict[str, str] = {}
    waiting, seen = [module], set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        if not (path := _source_file(name)):
            continue
        digests[name], imported = _read_module(path, path.stat().st_mtime_ns)
        waiting += [name.rpartition(".")[0], *imported]
        if name == "handnet.models.architectures":  # which imports these by name
            waiting += [f"handnet.models.{architecture}.model" for architecture in ARCHITECTURES]
    return dict(sorted(digests.items()))


@cache
def _read_module(path: Path, _modified: int) -> tuple[str, list[str]]:
    identity = [digest_path(path), digest_path(Path(__file__)), sys.version]
    return project_cache().remember(identity, lambda: _parse_module(path))


def _parse_module(path: Path) -> tuple[str, list[str]]:
    """A digest that comments and layout do not change, and what it imports at its top level."""
    tree, imported = ast.parse(path.read_bytes()), []
    for node in tree.body:
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            imported += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    for holder in ast.walk(tree):
        if isinstance(holder, DOCUMENTED) and ast.get_docstring(holder):
            del holder.body[0]
    return digest_json(ast.unparse(tree)), imported


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    spec = find_spec(package) if package in OWN_PACKAGES else None
    if not (spec and spec.origin):
        return None
    base = Path(spec.origin).parent.joinpath(*parts)
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)
