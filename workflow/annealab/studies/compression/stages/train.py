"""One method's network for one rate and seed."""

from collections.abc import Mapping, Sequence
from typing import Any

from annealab import modelfile
from annealab.files import write_csv
from annealab.machines import history
from annealab.machines.layers import Patches, train_network
from annealab.machines.network import Network
from annealab.machines.training import Execution
from annealab.machines.user_trainer.trainer import find_trainer
from annealab.store.job import Job


def train(
    job: Job,
    trainer: str,
    settings: Mapping[str, Any],
    bpp: float,
    seed: int,
    device: str,
    folders: Sequence[str] = (),
    source: Mapping[str, Any] | None = None,
) -> None:
    module, patches, lower = find_trainer(trainer, folders, source), Patches.read(job.inputs["patches"]), None
    if "lower" in job.inputs:
        lower = Network.from_arrays(modelfile.read(job.inputs["lower"])[1], len(patches.positions)).lower
    execution = Execution(device, job.threads, job.name, job.scratch / "checkpoint.npz")
    network, fit = train_network(module, module.Settings.parse(settings), patches, bpp, seed, execution, lower)
    modelfile.write(job.out / "model.npz", network.kind, network.arrays())
    modelfile.write(job.out / "history.npz", history.KIND, fit.history._asdict())
    *rows, last_row = fit.curve()
    write_csv(job.out / "curve.csv", [*rows, last_row | ({"note": "; ".join(fit.notes)} if fit.notes else {})])
    for note in fit.notes:
        print(f"{job.name}: {note}")
    write_csv(job.out / "clock.csv", fit.clock())
    if (reached := int(fit.points[-1].iteration)) < settings["iterations"]:
        print(
            f"{job.name} stopped at iteration {reached}"
            + f"; stop_at: {reached} replays it" * (source is None or module.scheduled)
        )
