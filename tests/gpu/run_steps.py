"""Run everything that needs a real GPU, and write each step's result to one JSON file as the step ends."""

import argparse
import os
import platform
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

from annealab.datasets.download import stored_files
from annealab.errors import plain_errors
from annealab.files import write_json
from annealab.hardware.cards import visible_gpus
from annealab.store.entries import STORE
from gpu import steps

TIMEOUT_SECONDS = 460
LIBRARIES = ("numba", "numba-cuda", "numpy", "jax", "torch", "snakemake")
CHECKS = {"cuda-tests": steps.run_cuda_tests, "compression": steps.run_compression, "schedules": steps.run_schedules}
BENCHMARK_GROUPS = ("trainers", "searches", "gradient", "objective")


def describe_host():
    installed = {distribution.name: distribution.version for distribution in metadata.distributions()}
    return {
        "gpus": [gpu.name for gpu in visible_gpus()],
        "cores": os.process_cpu_count(),
        "python": platform.python_version(),
        "libraries": {name: metadata.version(name) for name in LIBRARIES if name in installed},
    }


def run_steps(checks, benchmarks, create_context, output_path, report):
    """Run the `checks` concurrently, then the `benchmarks` one at a time, and return whether all steps passed.

    Each benchmark also runs once beside the checks. That fills the compilers' caches, and its timings are discarded.
    """
    start, lock = time.monotonic(), threading.Lock()
    report["steps"] = {name: {"status": "not finished"} for name in checks | benchmarks}
    write_json(output_path, report)

    def run_step(name, function):
        step_start, context = time.monotonic(), create_context(name)
        try:
            result = {"status": "passed"} | function(context)
        except Exception as error:
            result = {"status": "failed", "error": f"{type(error).__name__}: {error}"}
        with lock:
            report["steps"][name] = {"seconds": round(time.monotonic() - step_start, 1)} | result
            report["seconds"] = round(time.monotonic() - start, 1)
            write_json(output_path, report)
            print(f"{name}: {result['status']} after {report['seconds']:.0f} s", result.get("error", ""), flush=True)

    with ThreadPoolExecutor(len(checks | benchmarks)) as pool:
        for name, function in checks.items():
            pool.submit(run_step, name, function)
        for name, function in {} if report["rehearsal"] else benchmarks.items():
            pool.submit(function, create_context(name))
    for name, function in benchmarks.items():
        run_step(name, function)
    return all(step["status"] == "passed" for step in report["steps"].values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("results/gpu.json"), help="the result file")
    parser.add_argument("--data-mirror", help="a directory or URL that holds cifar-10-binary.tar.gz")
    parser.add_argument("--rehearse", action="store_true", help="run the shortest form of each step on the CPU")
    parser.add_argument("--keep-in", metavar="DIRECTORY", help="keep the steps' files and logs in this directory")
    options = parser.parse_args()
    if not (options.rehearse or visible_gpus()):
        sys.exit("make test-gpu needs an NVIDIA GPU, and CUDA shows none")
    download_directory = STORE / "download_cifar10"  # shared with the workflow in this directory, and with every step
    if not options.rehearse:
        with plain_errors():
            stored_files("cifar10", options.data_mirror)

    with TemporaryDirectory(dir=options.keep_in, delete=not options.keep_in) as temporary_directory:
        work_directory = Path(temporary_directory).resolve()
        deadline = time.monotonic() + TIMEOUT_SECONDS

        def create_context(name):
            directory = work_directory / name
            if not directory.exists():
                (directory / STORE).mkdir(parents=True)
                (directory / download_directory).symlink_to(download_directory.resolve())
            return steps.StepContext(options.rehearse, deadline, directory)

        benchmarks = {f"bench-{group}": partial(steps.run_benchmark, group) for group in BENCHMARK_GROUPS}
        report = {"rehearsal": options.rehearse, "host": describe_host()}
        passed = run_steps(CHECKS, benchmarks, create_context, options.output, report)
    print(f"{'All steps passed' if passed else 'Some steps failed'}: see {options.output}")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
