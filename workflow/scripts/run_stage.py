"""Fill a job's outputs from the store, which runs its stage only if it lacks the result.

A stage names each file after its output, as in model.npz for `model`. Files in a list keep their own names.
"""

import atexit
import gc
import sys
from pathlib import Path

atexit.register(gc.freeze)  # looking for garbage on the way out takes a tenth of a short job
job = globals()["snakemake"]
sys.path.insert(0, str(Path(job.scriptdir).parent))

from annealab.errors import logged  # noqa: E402
from annealab.files import copy_file  # noqa: E402
from annealab.hardware.gpus import claim  # noqa: E402
from annealab.store.entries import Entry, realise  # noqa: E402
from annealab.store.job import Order  # noqa: E402
from annealab.store.together import realise_together  # noqa: E402


def order_of(stage: str, wildcards: dict, params: dict, inputs: dict) -> Order:
    """The input `marker` only prompts Snakemake, and `shared` only holds a job back."""
    paths = {
        name: Path(files) if isinstance(files, str) else list(map(Path, files))
        for name, files in inputs.items()
        if name not in ("marker", "shared")
    }
    code, context = params["code"], {name: job.config["resolved"][name] for name in params.get("context", ())}
    name = " ".join(f"{key}={value}" for key, value in wildcards.items()) or stage
    return Order(stage, code["function"], params.get("settings", {}), paths, code["modules"], context, name)


def find(order: Order) -> Entry:
    recompute_id = job.config["resolved"]["recompute_id"]
    return realise(order, job.threads, lambda: claim(order.settings.get("device", "cpu")), recompute_id)


with logged(Path(job.log[0])) as log:
    if runs := job.params.get("runs"):
        entries = realise_together([(order_of(*run), needs) for *run, needs in runs], find)
    else:
        entries = [
            find(order_of(job.params.get("stage", job.rule), dict(job.wildcards.items()), job.params, job.input))
        ]
        for name, files in job.output.items():
            for path in map(Path, [files] if isinstance(files, str) else files):
                copy_file(entries[0].folder / (name + path.suffix if isinstance(files, str) else path.name), path)
    for entry in entries:
        print("{name}: {seconds} s on {hardware}, kept in".format_map(entry.recipe), entry.folder, file=log)
