import subprocess
import sys

import pytest
from support import REPOSITORY, TINY

from handnet import HandDetector


@pytest.mark.slow
def test_the_device_benchmark_needs_no_ray_dvc_or_mlflow(tmp_path):
    absent = ["ray", "dvc", "mlflow", "boto3", "av", "onnx", "onnxruntime"]
    code = f"import sys; sys.modules |= dict.fromkeys({absent})\n"
    code += "from benchmarks.device import main; main()"
    arguments = ["demo", *TINY, "--rounds", "1", "--train", "--profile", "--out", tmp_path]
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], cwd=REPOSITORY)
    assert output.count(b"as fast as torchvision's") == 2 and b"bfloat16 against" in output
    assert b"generated oxford, test: mAP" in output
    assert HandDetector.load(tmp_path).engine.config.trained_on == ("generated oxford",)
