"""`annealab bench`: run the cases, and print or save the ratios."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from annealab.bench.measure import Bench, Result, Timing
from annealab.errors import AnnealabError
from annealab.files import check_output, write_json
from annealab.hardware.gpus import KERNELS, pick_device, require_gpu
from annealab.parallel import available_cores
from annealab.studies.config import load_config


def _spell(timing: Timing) -> str:
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if timing.median >= s or u == "µs")
    median, least, most = (f"{seconds / scale:.3g}" for seconds in timing)
    return f"{median} {unit}" + f" ({least} to {most})" * (timing.least < timing.most)


def record(result: Result) -> dict[str, Any]:
    peer = min(result.peers, key=lambda name: result.peers[name].median, default=None)
    return {
        "case": result.case,
        "device": result.device,
        "peer": peer,
        "speedup": None if peer is None else result.peers[peer].median / result.ours.median,
        "seconds": result.ours._asdict(),
        "peer_seconds": {name: timing._asdict() for name, timing in result.peers.items()},
        "note": result.note,
    }


def _show(result: Result) -> None:
    summary = record(result)
    ratio = f": {summary['speedup']:,.1f}× {summary['peer']}" if result.peers else ""
    lines = [f"{result.case} [{result.device}]{ratio}", f"annealab: {_spell(result.ours)}"]
    lines += [f"{name}: {_spell(timing)}" for name, timing in result.peers.items()]
    print(*lines, *filter(None, [result.note]), sep="\n    ", flush=True)


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(rb'\[\s*\{\s*"case"', file.read(99)) is not None


def bench(
    json: Path | None, only: Sequence[str], quick: bool, device: str, gpu_only: bool, data_mirror: str | None
) -> None:
    if gpu_only and device == "cpu":
        raise AnnealabError("--gpu-only with --device cpu leaves no case to run")
    if json:
        check_output(json, "a result of annealab bench", _is_result)
    device, threads = pick_device("cuda" if gpu_only else device, KERNELS, "bench", gains=True), available_cores()
    if device == "cuda":
        require_gpu(KERNELS)
    mirror = data_mirror or load_config({}).data_mirror
    records: list[dict[str, Any]] = []
    faults = []
    print(f"Medians, with the range in brackets, on {threads} threads.")
    for name in only:
        for case_device in [device] if gpu_only else dict.fromkeys(("cpu", device)):
            setup = Bench(case_device, threads, quick, mirror)
            try:
                for result in import_module(f"annealab.bench.{name}").run(setup):
                    _show(result)
                    records.append(record(result))
                    if json:
                        write_json(json, records)
            except AnnealabError as error:
                print(
                    f"{name} [{case_device}]: {str(error).replace('--config data_mirror=', '--data-mirror ')}",
                    file=sys.stderr,
                )
                faults.append(name)
    if faults:
        raise AnnealabError(f"not measured: {', '.join(faults)}")
