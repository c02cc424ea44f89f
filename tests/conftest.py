import os
import shutil
import sys
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

# Tests stay on loopback, and off whatever servers the developer's shell points at.
for name in list(os.environ):
    if name.startswith(
        (
            "AWS_",
            "MLFLOW_TRACKING",
            "MLFLOW_REGISTRY",
            "MLFLOW_EXPERIMENT",
            "RAY_ADDRESS",
            "HANDNET_OWNER",
            "DVC_ROOT",
        )
    ):
        del os.environ[name]
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "HF_HUB_OFFLINE": "1"}
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side

from support import source_dataset  # noqa: E402

import handnet.cluster  # noqa: E402 (it must configure Ray before any test imports that)
from handnet.cli import main  # noqa: E402
from handnet.data.synthetic import datasets as generated  # noqa: E402
from handnet.registry.store import Store  # noqa: E402
from handnet.utils.storage import Folder  # noqa: E402


@pytest.fixture(scope="session")
def oxford_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oxford")
    generated.write_oxford(folder, counts=(12, 5, 4))
    return folder


@pytest.fixture(scope="session")
def egohands_folder(tmp_path_factory):
    """Two training videos and a test video."""
    folder = tmp_path_factory.mktemp("egohands")
    videos = ("CARDS_COURTYARD_H_S", "CARDS_OFFICE_B_S", "CARDS_COURTYARD_B_T")
    generated.write_egohands(folder, frames=6, videos=videos)
    return folder


@pytest.fixture(scope="session")
def dataset(oxford_folder):
    return source_dataset(oxford_folder)


@pytest.fixture(scope="session")
def empty_project(tmp_path_factory):
    """Creating MLflow's tables is slow, so tests copy them. `tables.db` has no experiment yet."""
    folder = tmp_path_factory.mktemp("empty")
    Store(f"sqlite:///{folder}/tables.db")
    shutil.copyfile(folder / "tables.db", folder / "mlflow.db")
    Store.open(folder, create=True)
    (folder / "mlruns/handnet").mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def s3_server():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-for-any-log")
    return boto3.resource("s3", "us-east-1").create_bucket(Bucket=uuid.uuid4().hex)


@pytest.fixture
def handnet(monkeypatch, tmp_path):
    """Runs the command in an empty folder, and returns its exit status or its error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["handnet", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code

    return run


@pytest.fixture(params=["disk", "s3"])
def storage(request, tmp_path):
    if request.param == "disk":
        return Folder.at(tmp_path / "storage")
    return Folder.at(f"s3://{request.getfixturevalue('bucket').name}/storage/")
