import os
import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only there does PyTorch use GNU OpenMP")
@pytest.mark.parametrize(
    ("given", "spins"),
    [({}, 30000), ({"GOMP_SPINCOUNT": "7"}, 7), ({"OMP_WAIT_POLICY": "passive"}, 0)],
)
def test_threads_spin_briefly_unless_the_user_has_chosen(given, spins):
    plain = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    command = [sys.executable, "-c", "import handnet, torch"]
    variables = plain | given | {"OMP_DISPLAY_ENV": "verbose"}
    shown = subprocess.run(command, env=variables, capture_output=True, text=True, check=True)
    assert f"GOMP_SPINCOUNT = '{spins}'" in shown.stderr
