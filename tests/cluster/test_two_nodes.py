"""Two Ray nodes that cannot see the project, an MLflow server and an S3 server.

`ray start` asks cloud metadata addresses who it runs on, so the test runs itself again in a network
namespace that has only loopback.
"""

import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from project import PIPED, Project, needs_git, until
from servers import family_of, is_listening, mlflow_server, running, wait_for
from support import REPOSITORY, TINY

from handnet import HandDetector
from handnet.config.params import load_settings

pytestmark = [pytest.mark.slow, pytest.mark.long, needs_git]

UNSHARE = "unshare", "--map-root-user", "--net", "--mount"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
GCS, DASHBOARD, CLIENT, MLFLOW = 6379, 8265, 10001, 5000  # all ports are free in the namespace


def is_isolated():
    return [name for _, name in socket.if_nameindex()] == ["lo"] and "IN_NAMESPACE" in os.environ


def test_training_and_a_search_run_on_a_cluster(request, tmp_path):
    if is_isolated():
        with socket.socket() as control:
            fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        return use_a_cluster(request, tmp_path)
    probe = [*UNSHARE, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("cannot make a network namespace here")
    command = [*UNSHARE, sys.executable, "-m", "pytest", f"--basetemp={tmp_path}", __file__]
    options = {"env": os.environ | {"IN_NAMESPACE": "1"}, **PIPED}
    with running(command, cwd=REPOSITORY, **options) as process:
        output, _ = process.communicate(timeout=900)
    assert process.returncode == 0 and "1 passed" in output, output


@contextmanager
def ray_nodes(project, hidden):
    """Yields each node's temporary folder and process. For them, `hidden` is an empty folder."""
    head = f"--head --port={GCS} --ray-client-server-port={CLIENT} --dashboard-agent-listen-port=0"
    with ExitStack() as stack:
        nodes = {}
        for role in (head, f"--address=127.0.0.1:{GCS} --dashboard-agent-listen-port=0"):
            # Not under pytest's folder, whose name is too long for Ray's sockets.
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            start = f"ray start --block --num-cpus=1 --num-gpus=0 --temp-dir={folder} {role}"
            start += " --object-store-memory=200000000 --min-worker-port=0 --max-worker-port=0"
            script = f'mount -t tmpfs none "$0" && exec {start}'
            command = ["unshare", "--mount", "sh", "-c", script, hidden]
            options = {"cwd": folder, "env": project.environment, **PIPED}
            until(node := stack.enter_context(running(command, **options)), "block forever")
            wait_for(lambda: is_listening(DASHBOARD) and is_listening(CLIENT), "the head node")
            nodes[Path(folder)] = node
        yield nodes


def use_a_cluster(request, tmp_path):
    bucket, monkeypatch = (request.getfixturevalue(name) for name in ("bucket", "monkeypatch"))
    local_data = request.getfixturevalue("egohands_folder")
    archive = shutil.make_archive(tmp_path / "hands", "zip", local_data)
    bucket.upload_file(archive, "hands.zip")
    shutil.rmtree(local_data)
    Path(archive).unlink()

    (laptop := tmp_path / "laptop").mkdir()
    source = f"finetune.source=s3://{bucket.name}/hands.zip"
    settings = *TINY, source, "finetune.start=backbone", "compute.workers=2"
    settings += ("compute.loader_workers=1",)
    project = Project.create(laptop / "project", *settings)
    project.environment |= {"RAY_AUTH_MODE": "disabled", "GLOO_SOCKET_IFNAME": "lo"}
    project.environment |= {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONUNBUFFERED": "1"}
    artifacts = f"--artifacts-destination=s3://{bucket.name}/mlflow"
    shutil.copyfile(request.getfixturevalue("empty_project") / "tables.db", tmp_path / "server.db")
    with ray_nodes(project, laptop) as nodes, mlflow_server(tmp_path, MLFLOW, artifacts) as server:
        project.environment["RAY_ADDRESS"] = f"ray://127.0.0.1:{CLIENT}"
        refusal = project.run("dvc", "repro", fails=True)
        assert re.search(r"(?s)on 2 nodes.*compute\.storage.*MLFLOW_TRACKING_URI", refusal)
        project.environment["MLFLOW_TRACKING_URI"] = server
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        project.replace("params.yaml", "storage: null", "storage: only-here")
        assert "cannot read this project's storage" in project.run("dvc", "repro", fails=True)
        assert not (project.root / "work/finetune").exists()

        project.replace("params.yaml", "only-here", f"s3://{bucket.name}/team")
        trained = project.run("dvc", "repro")
        assert "Training on 2 workers" in trained
        shutil.rmtree(project.root / "work")

        del project.environment["RAY_ADDRESS"]
        variables = {"env_vars": {"MLFLOW_TRACKING_URI": server, "HANDNET_OWNER": "night"}}
        searched = project.run(
            *("ray", "job", "submit", f"--address=http://127.0.0.1:{DASHBOARD}", "--working-dir=."),
            *(f"--runtime-env-json={json.dumps(variables)}", "--"),
            *("python", "-m", "tune", "--phase=finetune", "--trials=2"),
        )
        assert "Running 2 at a time" in searched
        assert [len(list(node.glob("handnet-data/*/train.json"))) for node in nodes] == [1, 1]

        training, parent, *children = project.runs()
        assert training.info.status == parent.info.status == "FINISHED" and len(children) == 2
        project.run("python", "-m", "tune", "--from", parent.info.run_id, "--apply")
        winner = json.loads(parent.data.tags["search.winner"])
        assert (
            load_settings(project.root / "params.yaml").finetune.loss.box
            == (winner["finetune.loss.box"])
        )

        keys = "\n".join(entry.key for entry in bucket.objects.all())
        for kept in ("model/model.safetensors", "reports/"):
            assert re.search(rf"^team/[^/]+/runs/finetune-\w+/{kept}", keys, re.MULTILINE)
            assert re.search(rf"^team/night/searches/.*/{kept}", keys, re.MULTILINE)
        assert "/checkpoints/" not in keys
        assert os.environ["AWS_SECRET_ACCESS_KEY"] not in trained + searched + str(project.runs())

        lose_a_node(project, [*nodes.values()][1])

        shutil.rmtree(laptop)
        monkeypatch.chdir(next(iter(nodes)))
        detector = HandDetector.load("models:/handnet-demo-egohands@champion")
        assert detector.engine.config.model.channels == 8


def lose_a_node(project, node):
    """The other worker takes whole batches, so the run has as many steps as it would have had."""
    changes = (
        "compute.min_workers=1",
        "compute.checkpoint_seconds=0",
        "finetune.crops_per_epoch=400",
    )
    project.run("handnet", "set", *changes)
    project.environment["RAY_ADDRESS"] = f"ray://127.0.0.1:{CLIENT}"
    with project.start("dvc", "repro") as process:
        until(process, "val mAP")
        for member in family_of(node):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        output, _ = process.communicate(timeout=400)
    assert process.returncode == 0, output
    assert re.search("(?s)with 1 of 2 workers.*resuming from step", output), output
    steps = json.loads((project.root / "reports/finetune/losses.json").read_text())
    assert [row["step"] for row in steps] == list(range(10, 201, 10))
