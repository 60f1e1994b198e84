"""A shipped recording in the shape of a training result, with an empty clock: none of its time was spent here."""

from annealab import modelfile
from annealab.files import write_csv
from annealab.machines import history
from annealab.machines.layers import Patches
from annealab.machines.network import Network
from annealab.store.job import Job
from annealab.studies.compression.recording import read_shipped


def unpack(job: Job, name: str, digest: str) -> None:
    recording = read_shipped(name, digest)
    recording.require_patches(Patches.read(job.inputs["patches"]))
    network = Network(recording.machines)
    modelfile.write(job.out / "model.npz", network.kind, network.arrays())
    modelfile.write(job.out / "history.npz", history.KIND, recording.history._asdict())
    write_csv(job.out / "curve.csv", recording.history.curve())
    write_csv(job.out / "clock.csv", [{"seconds": None}] * len(recording.history.iterations))
