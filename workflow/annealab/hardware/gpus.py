"""Choosing a device, and sharing GPUs among the jobs on one machine."""

import itertools
import os
import platform
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from filelock import FileLock, Timeout

from annealab.caches import cache_root
from annealab.errors import AnnealabError
from annealab.hardware.cards import Gpu, visible_gpus
from annealab.project import PACKAGE

TRIAL_SECONDS = 120


class Library(NamedTuple):
    """A way to a GPU."""

    package: str
    extra: str  # that installs it
    trial: str  # a module of ours, whose `trial()` computes something on the GPU


KERNELS = Library("numba_cuda", "gpu", "annealab.kernels.gpu.trial")


def list_candidate_gpus() -> list[Gpu]:
    """Return the GPUs that a job might get. Those below compute capability 8.0 count only if there is no other."""
    return [gpu for gpu in visible_gpus() if gpu.generation >= 8] or visible_gpus()


def _showing_only(gpu: Gpu) -> dict[str, str]:
    """A lone device needs no choosing, and may be a MIG slice, which is named otherwise."""
    return {"CUDA_VISIBLE_DEVICES": gpu.uuid} if len(visible_gpus()) > 1 else {}


@cache
def obstacle(library: Library) -> str | None:
    """Why this library cannot use a GPU here. Only trying can tell that it can."""
    if not visible_gpus():
        return "CUDA shows no NVIDIA GPU"
    if not find_spec(library.package):
        return f"annealab's {library.extra} extra is not installed"
    gpu = list_candidate_gpus()[0]
    code = f"import sys; sys.path.append({str(PACKAGE.parent)!r}); from {library.trial} import trial; trial()"
    environment = os.environ | _showing_only(gpu) | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    try:
        subprocess.run(
            [sys.executable, "-c", code],
            env=environment,
            capture_output=True,
            text=True,
            timeout=TRIAL_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        return f"a trial on the {gpu.name} did not end in {TRIAL_SECONDS} s"
    except subprocess.CalledProcessError as error:
        cause = error.stderr.strip().rpartition("\n")[2] or f"exit status {error.returncode}"
        return f"a trial on the {gpu.name} failed: {cause.removeprefix('annealab.errors.AnnealabError: ')}"
    return None


def require_gpu(library: Library) -> None:
    if reason := obstacle(library):
        raise AnnealabError(f"device=cuda, but {reason}; use device=cpu or device=auto")


def pick_device(requested: str, library: Library, work: str, gains: bool) -> str:
    """Settle "auto" for some `work`, which on a GPU `gains` time or does not.

    The choice is left in the environment, so that a cluster's jobs plan as the node that sent them did.
    """
    if requested != "auto":
        return requested
    variable = f"ANNEALAB_DEVICE_FOR_{work}"
    if variable not in os.environ:
        reason = obstacle(library) if gains else "the work is too small to gain"
        if reason and visible_gpus():
            print(f"annealab: no GPU for {work}: {reason}", file=sys.stderr)
        os.environ[variable] = "cpu" if reason else "cuda"
    return os.environ[variable]


def wait_for_gpu() -> tuple[Gpu, FileLock]:
    if not visible_gpus():
        raise AnnealabError("device=cuda, but CUDA shows this job no NVIDIA GPU")
    for gpu in itertools.cycle(list_candidate_gpus()):
        lock = FileLock(cache_root() / f"{gpu.uuid}.lock", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
        time.sleep(0.2)
    os.environ.update(_showing_only(gpu))
    return gpu, lock


_claiming = threading.Lock()
_claim = cache(wait_for_gpu)


def claim(device: str) -> str:
    """The hardware's name. A GPU is first waited for, and is then this process's only one until it ends."""
    if device == "cpu":
        from llvmlite.binding import get_host_cpu_name

        return f"{platform.machine()} {get_host_cpu_name()}"
    with _claiming:
        return _claim()[0].name
