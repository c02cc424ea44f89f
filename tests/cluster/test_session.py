"""Ending a Ray session as a scheduler does."""

import signal
import sys

import pytest
from project import PIPED, until
from servers import family_of, is_gone, running, wait_for

SCRIPT = """
import signal, time
from handnet.cluster.remote_task import RemoteTask
from handnet.cluster.session import ray_session
from handnet.config.settings import ComputeSettings
from handnet.errors import exit_on_error

signal.signal(signal.SIGTERM, signal.SIG_IGN)
with exit_on_error():
    try:
        with ray_session(ComputeSettings(), None):
            for message in RemoteTask(lambda post: (post("working"), time.sleep(600))):
                print(message, flush=True)
    finally:
        print(signal.getsignal(signal.SIGTERM).name, flush=True)
"""


@pytest.mark.slow
def test_sigterm_ends_it_as_ctrl_c_does_and_the_callers_handler_is_restored():
    with running([sys.executable, "-c", SCRIPT], **PIPED) as process:
        until(process, "working\n")
        family = family_of(process)
        process.send_signal(signal.SIGTERM)
        assert process.stdout.read() == "SIG_IGN\ninterrupted\n"
        assert process.wait() == 130
        wait_for(lambda: all(map(is_gone, family)), "every process to end", seconds=10)
