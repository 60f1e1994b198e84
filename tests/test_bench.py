import subprocess
import sys

from annealab.files import read_json


def test_the_quick_benchmark_agrees_with_its_peers_and_writes_ratios(tmp_path):
    cases = ("estimator", "metrics", "waiting")  # tests/gpu/test_steps.py runs the kernels' groups
    command = [
        sys.executable,
        "-m",
        "annealab",
        "bench",
        "--quick",
        "--device",
        "cpu",
        "--json",
        "out.json",
        "--only",
        *cases,
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    records = read_json(tmp_path / "out.json")
    assert [record["peer"] is not None for record in records] == [True, False, False]
    for record in (record for record in records if record["peer"]):
        fastest = min(timing["median"] for timing in record["peer_seconds"].values())
        assert (record["device"], record["speedup"]) == ("cpu", fastest / record["seconds"]["median"])
