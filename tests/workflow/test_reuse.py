"""What a second run does not do again, and what it must."""

import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from label_writers import write

from handnet.config.presets import preset_settings
from handnet.data.ingest import decoding
from handnet.errors import HandnetError
from handnet.registry.store import Store
from handnet.utils import cache
from handnet.utils.files import digest_path, list_files, write_text
from handnet.workflow.convert import convert
from handnet.workflow.download import download
from handnet.workflow.paths import DIGEST_FILE, Paths
from handnet.workflow.phase import Phase
from handnet.workflow.register import register

SOURCE = "data/mine"


@pytest.fixture(params=[{"finetune.source": SOURCE}, {"finetune.sources": [SOURCE]}])
def phase(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path(SOURCE), {f"{n}.png": [("hand", 8, 6, 40, 30)] for n in range(12)}, "yolo")
    settings = preset_settings("demo", request.param)
    return Phase("finetune", settings, Paths.of("finetune"))


def prepare(phase):
    shutil.rmtree(phase.paths.dataset, ignore_errors=True)  # as DVC does
    download(phase)
    convert(replace(phase))
    return digest_path(phase.paths.dataset)


def calls(monkeypatch, module, name):
    seen, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: seen.append(given) or original(*given))
    return seen


def test_only_a_changed_image_is_copied_and_decoded_again(phase, monkeypatch):
    before = prepare(phase)
    read = calls(monkeypatch, cache, "digest_file")
    decoded = calls(monkeypatch, decoding, "examine_image")
    with next(Path(SOURCE).rglob("3.png")).open("ab") as file:
        file.write(b"edited")
    for path in list(Path(SOURCE).rglob("4.*")):
        path.unlink()

    after = prepare(phase)
    copied = [file for file, *copy in read if copy]
    assert len(copied) == len(decoded) == 1
    assert all(path.stat().st_nlink == 1 for path in list_files(Path(SOURCE)))
    shutil.rmtree("work")
    assert before != after == prepare(phase)


def test_processes_find_what_threads_do(phase, monkeypatch):
    paths = [*Path(SOURCE).rglob("[12].*")]  # images, and label files, which are none
    by_threads = [*decoding.examine_images(paths, None)]
    monkeypatch.setattr(decoding, "PROCESSES_FROM", 1)
    assert [*decoding.examine_images(paths, None)] == by_threads


def test_an_edited_copy_is_refused_and_then_rebuilt(phase):
    before, folder = prepare(phase), phase.paths.dataset
    write_text(folder / DIGEST_FILE, before)
    next(folder.rglob("*.png")).write_bytes(b"edited")  # and so its link in `raw`
    with pytest.raises(HandnetError, match="has been edited"):
        replace(phase, changed_inputs=list).watch(folder)
    assert not (folder / DIGEST_FILE).exists()
    assert prepare(phase) == before


def test_registering_is_skipped_until_the_store_or_the_model_changes(
    phase, empty_project, monkeypatch
):
    shutil.copyfile(empty_project / "mlflow.db", "mlflow.db")
    store, published = Store.open(), []
    run_id = store.client.create_run(store.experiment_id()).info.run_id
    stub = SimpleNamespace(publish=lambda _: published.append(1) or (run_id, "mine"))
    monkeypatch.setitem(sys.modules, "handnet.workflow.publish", stub)
    monkeypatch.delitem(sys.modules, "mlflow")
    paths = phase.paths
    for folder in (paths.dataset, paths.model, paths.run, paths.reports):
        write_text(folder / DIGEST_FILE, "")

    def times_published():
        published.clear()
        assert register(phase) == register(phase) == run_id
        return len(published)

    assert times_published() == 1
    write_text(paths.model / "config.json", "{}")
    assert times_published() == 1
    with closing(sqlite3.connect("mlflow.db")) as connection, connection:
        connection.execute("UPDATE runs SET lifecycle_stage = 'deleted'")
    assert times_published() == 1
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///other.db")
    assert times_published() == 2
