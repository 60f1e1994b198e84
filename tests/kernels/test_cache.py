import os
import shutil
import subprocess
import sys

from annealab.project import PACKAGE

KERNEL = """
from annealab.kernels.jit import kernel
from annealab.piece import piece

@kernel
def whole():
    return piece()

print(whole(), sum(whole.stats.cache_hits.values()))
"""
HELPER = "from annealab.kernels.jit import helper\n\n@helper\ndef piece():\n    return {}\n"


def test_a_kernel_is_cached_until_a_helper_in_another_file_changes(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "annealab")
    (package / "whole.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    outputs = []
    for value in ("1", "1  # a remark", "2"):
        (package / "piece.py").write_text(HELPER.format(value))
        command = [sys.executable, "-c", "import annealab.whole"]
        outputs.append(subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip())
    assert outputs == ["1 0", "1 1", "2 0"]
