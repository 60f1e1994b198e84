"""The codec on a 12-megapixel photograph, through the real command line, start-up included."""

import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage import data

from annealab.bench.measure import Bench, Result, timed
from annealab.bpp import BPPS

# A child's peak memory starts at its parent's, so a small process stands between the command and this one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def run(bench: Bench) -> Iterator[Result]:
    if bench.device != "cpu":
        return
    height, width = (96, 128) if bench.quick else (3000, 4000)
    with TemporaryDirectory() as folder:
        photograph, file, decoded = (Path(folder, name) for name in ("in.jpg", "packed.anl", "out.png"))
        # Tiled, since enlarging would leave less detail than a camera does.
        Image.fromarray(np.tile(data.coffee(), (8, 7, 1))[:height, :width]).save(photograph, quality=95)
        for bpp in BPPS[:1] if bench.quick else BPPS:
            case = f"{width}x{height} pixels at {bpp:g} bpp"
            yield _measure(bench, f"encode {case}, from JPEG", "encode", photograph, file, "--bpp", str(bpp))
            yield _measure(bench, f"decode {case}, to PNG", "decode", file, decoded, "--force")


def _measure(bench: Bench, case: str, *arguments: str | Path) -> Result:
    command = [
        sys.executable,
        "-S",
        "-c",
        LAUNCHER,
        Path(sysconfig.get_path("scripts"), "annealab"),
        *arguments,
    ]
    peaks: list[int] = []
    timing = timed(lambda: peaks.append(int(subprocess.check_output(command))), 1 if bench.quick else 3)
    return Result(case, "cpu", timing, {}, f"peak memory {max(peaks) / 1e6:.0f} MB")
