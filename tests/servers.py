"""Real servers and processes, started on loopback and ended by their own ids."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=240):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family_of(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def titled(process, title):
    """The processes below one whose titles, which Ray sets, match a pattern."""
    found = []
    for member in family_of(process):
        with suppress(psutil.Error):
            found += [member] if re.match(title, " ".join(member.cmdline())) else []
    return found


@contextmanager
def running(command, **options):
    def prepare():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it

    with subprocess.Popen(command, preexec_fn=prepare, **options) as process:
        try:
            yield process
        finally:
            for member in family_of(process):
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(signal.SIGKILL)


@contextmanager
def mlflow_server(folder, port, *options):
    command = f"-m mlflow server --backend-store-uri sqlite:///server.db --workers 1 --port {port}"
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running([sys.executable, *command.split(), *options], cwd=folder, env=environment):
        wait_for(lambda: is_listening(port), "MLflow")
        yield f"http://127.0.0.1:{port}"
