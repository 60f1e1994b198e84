"""Kills, full disks, damage and company. Every test runs Snakemake."""

import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
from PIL import Image


def start(project, *words, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(project.command(*words), cwd=project.folder, start_new_session=True, **quiet, **options)


def saved_iteration(project):
    for path in (project / "results/store").glob("train/*.partial/scratch/checkpoint.npz"):
        with np.load(path) as file:
            return file["clocks"][0]
    return 0


def test_a_killed_run_resumes_to_the_same_bits(project):
    words = (
        "--cores",
        "1",
        "--config",
        "methods={annealing: null, annealing-fast: {iterations: [400000, 500, 500]}}",
    )
    project.run(*words)
    unbroken = project.table()
    for path, *_ in project.entries():
        if json.loads(path.read_text())["settings"].get("settings", {}).get("iterations") == 400000:
            shutil.rmtree(path.parent)
    # Checkpoints come every 20 seconds, which is too long to wait for. This changes no key.
    project.edit(
        "workflow/scripts/run_stage.py",
        "with logged",
        "import annealab.store.checkpoints as c\n\nc.PERIOD_SECONDS = 0\nwith logged",
    )

    reached = 0
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL):
        process = start(project, *words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        while saved_iteration(project) <= reached + 2000:
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, stop)
        assert process.wait(60) != 0
        assert reached < saved_iteration(project) < 400000
        reached = saved_iteration(project)

    # To a writer, a limit on the size of files is a full disk.
    output = project.run(
        *words, fails=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    )
    assert "annealab: [Errno 27] File too large" in output
    assert saved_iteration(project) == reached

    assert project.computed(*words)["train annealing-fast"] == 1
    assert project.table() == unbroken


def test_damage_is_listed_and_rebuilt_and_pruning_keeps_what_is_needed(project, built):
    patches = next((project / "results/store").glob("cut_patches/*/patches.npz"))
    patches.write_bytes(patches.read_bytes()[:-1] + b"\1")
    next((project / "results/store").glob("split/*/recipe.json")).write_text("{")
    assert project.run("store").count("damaged") == 2
    (project / "results/store/train/my backup").mkdir()
    assert "add --config confirm=true" in project.run("prune", fails=True)
    assert "removed 2 entries" in project.run("prune", "--config", "confirm=true")
    assert (project / "results/store/train/my backup").exists()
    patches.parent.mkdir()
    shutil.rmtree(project / "results/demo")
    assert project.computed() == {"split": 1, "cut_patches": 1}
    assert f"{patches.parent.name} is damaged; rebuilding it" in project.output
    assert project.table() == built.table()

    assert "removed 0 entries" in project.run("prune", "--config", "budget=paper")
    fewer = ("--config", "methods={annealing: null}")
    assert project.computed(*fewer) == {"summarise_compression": 1, "plot_compression": 1}
    assert "removed 0 entries" in project.run("prune", *fewer)
    for name in ("demo.previous", "reference"):
        shutil.rmtree(project / "results" / name)
    assert "removed 5 entries" in project.run(
        "prune", "--config", "confirm=true"
    )  # the config still asks for the models
    assert "removed 3 entries" in project.run("prune", *fewer, "confirm=true")
    shutil.rmtree(project / "results/demo")
    assert project.computed(*fewer) == {}


def test_runs_share_a_folder_and_an_empty_compiler_cache(fresh, built):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(fresh / "compiled")}
    words = ("--config", "methods={annealing: null}")
    processes = [start(fresh, *words, f"label={label}", env=environment) for label in ("demo", "demo", "other")]
    assert [process.wait(600) for process in processes] == [0, 0, 0]
    assert len(fresh.entries()) == 10
    assert set(fresh.table().splitlines()) < set(built.table().splitlines())


def test_a_bad_setting_stops_the_run_with_one_line(fresh):
    output = fresh.run("--config", "methods={annealing: {temperature: -1}}", fails=True)
    assert "annealab: methods.annealing.temperature: Input should be greater than or equal to 0" in output
    assert "Traceback" not in output
    assert not (fresh / "results").exists()


def test_prune_stops_at_a_bad_config_and_asks_at_a_terminal(project):
    for name in ("demo", "reference"):
        shutil.rmtree(project / "results" / name)
    before = project.entries()
    assert "needs methods.adam" in project.run("prune", "--config", "parts=[claims]", fails=True)
    for answer in (b"\n", b"y\n"):
        assert project.entries() == before
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        assert "not needed" in project.run("prune", stdin=terminal)
    assert project.entries() < before


def test_a_row_says_what_its_time_limit_left_of_it(project):
    project.run("--config", "methods={annealing-fast: {iterations: 1e12, time_limit: 0.05}}")
    assert project.table().count("of 1,000,000,000,000 iterations fitted the limit of 0.05 s") == 3


def test_cuda_without_a_gpu_is_an_error(fresh):
    output = fresh.run("--config", "device=cuda", fails=True, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert "annealab: device=cuda, but CUDA shows no NVIDIA GPU" in output
    assert not fresh.entries()


def test_flat_pictures_give_a_finite_table(fresh):
    (fresh / "flat").mkdir()
    for grey in (0, 128, 255):
        Image.new("L", (32, 32), grey).save(fresh / f"flat/{grey}.png")
    methods = "methods={annealing: null, annealing-fast: {iterations: 3000}}"
    fresh.run("--config", "images=flat", "label=demo", methods, "compression={baselines: [block-means]}")
    values = [row.split(",")[3:7] for row in fresh.table().splitlines()[1:]]
    assert np.isfinite(np.array(values, float)).all()
    assert len(values) == 6
