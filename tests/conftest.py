import os
import socket

import pytest

# Tests stay on loopback, and off whatever servers the developer's shell points at.
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "AWS_PROFILE", "AWS_ENDPOINT_URL", "DVC_ROOT"):
    os.environ.pop(name, None)
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "HF_HUB_OFFLINE": "1"}

import pipelines  # noqa: E402, F401 (it must configure Ray before any test imports that)
from handnet.data import generated  # noqa: E402
from handnet.data.readers import read_dataset  # noqa: E402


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
    return read_dataset(oxford_folder)


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
