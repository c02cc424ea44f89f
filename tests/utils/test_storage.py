import io

import pytest

from handnet.config.settings import ComputeSettings
from handnet.errors import HandnetError
from handnet.workflow.workspace import alone_in, open_storage


def test_a_folder_keeps_to_its_own_files(storage):
    for name in ("run/b", "run/a/é 1", "run-2/b"):
        storage.write(name, name.encode())
    assert (storage / "run").names() == ["a/é 1", "b"]
    assert (storage / "run").read("a/é 1") == "run/a/é 1".encode()
    (storage / "run").clear()
    assert storage.names() == ["run-2/b"]
    with pytest.raises(FileNotFoundError):
        storage.read("run/b")


def test_an_interrupted_write_leaves_the_old_file(storage):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            if self.tell():
                raise OSError("cut off")
            return super().read(3)

    storage.write("file", b"old")
    with pytest.raises(OSError, match="cut off"):
        storage.put("file", Failing(b"new content"))
    assert (storage.names(), storage.read("file")) == (["file"], b"old")


def test_two_people_with_the_same_settings_share_no_folder(tmp_path, monkeypatch):
    def storage_of(user, project):
        monkeypatch.setenv("LOGNAME", user)
        monkeypatch.setenv("DVC_ROOT", str(tmp_path / project))
        return open_storage(ComputeSettings(storage="s3://team/hands"))

    assert len({storage_of(user, project) for user in "ab" for project in "xy"}) == 4
    monkeypatch.setenv("HANDNET_OWNER", "night-shift")
    assert {str(storage_of("a", project)) for project in "xy"} == {"s3://team/hands/night-shift"}


def test_one_process_at_a_time_works_on_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with alone_in("run"), pytest.raises(HandnetError, match="another process"), alone_in("run"):
        pass
