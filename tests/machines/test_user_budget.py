"""Every optimiser ends at its budget or its time limit, with a true count, and sees no exception."""

import subprocess
import sys
import time

import psutil
import pytest

from annealab.errors import AnnealabError
from annealab.machines.user_trainer import server
from oracles import small_problem
from user_files import train

PROBLEM = small_problem(1)
TEMPLATE = """
import multiprocessing, os, time
from multiprocessing.pool import ThreadPool

def evaluate_inherited(candidate):
    return inherited(candidate)

def minimise(objective, start, rng):
    global inherited
    inherited, candidates = objective, start + rng.standard_normal((10, objective.size))
    {}
"""


@pytest.mark.parametrize(
    "body",
    [
        "while True:\n        try: objective(start)\n        except: open(__file__ + '.raised', 'w')",
        "pool = ThreadPool(3)\n    while True: pool.map(objective, candidates)",
        "pool = multiprocessing.get_context('fork').Pool(2)\n    while True: pool.map(evaluate_inherited, candidates)",
        "pool = multiprocessing.get_context('spawn').Pool(1)\n    while True: pool.map(objective, candidates)",
        "os.fork()\n    while True: objective(candidates)",
    ],
    ids=["bare except", "threads", "forked pool", "spawned pool", "fork"],
)
def test_endless_optimiser_ends_at_budget_and_leaves_no_process(write_file, body):
    file = write_file(TEMPLATE.format(body))
    assert train(file, PROBLEM, iterations=55).points[-1].iteration == 55
    assert not file.with_suffix(".py.raised").exists()
    assert not list_processes(file)


def list_processes(file):
    return [process for process in psutil.process_iter(["cmdline"]) if str(file) in (process.info["cmdline"] or ())]


def test_evaluations_of_other_processes_are_counted(write_file):
    body = "multiprocessing.Pool(1).map(objective, candidates)\n    assert objective.evaluations == 10"
    assert train(write_file(TEMPLATE.format(body)), PROBLEM).points[-1].iteration == 10


def test_optimiser_that_spends_exact_budget_runs_to_its_end(write_file):
    file = write_file(TEMPLATE.format("for _ in range(30): objective(candidates)\n    open(__file__ + '.done', 'w')"))
    train(file, PROBLEM, iterations=300)
    assert file.with_suffix(".py.done").exists()


def test_open_file_is_flushed_at_budget(write_file):
    file = write_file(
        TEMPLATE.format("log = open(__file__ + '.log', 'w')\n    while True: print(objective(start), file=log)")
    )
    train(file, PROBLEM, iterations=20)
    assert len(file.with_suffix(".py.log").read_text().splitlines()) == 20


def test_jax_callback_ends_at_budget_after_jax_started_at_import(write_file):
    file = write_file("""
        import jax, numpy as np

        ZERO = jax.numpy.zeros(())

        def minimise(objective, start, rng):
            def step(total, _):
                return total + jax.pure_callback(lambda x: np.float32(objective(x)), ZERO, start + 1e-9 * total), None

            jax.lax.scan(step, ZERO, length=1000)[0].block_until_ready()
    """)
    assert train(file, PROBLEM, iterations=150).points[-1].iteration == 150


@pytest.mark.parametrize(
    ("body", "settings", "expected_count"),
    [
        ("objective(candidates)\n    while True: pass", {"time_limit": 0.2}, 10),
        ("objective(candidates)\n    time.sleep(1e6)", {"iterations": 10}, 10),
        ("while True: objective(start), time.sleep(0.3)", {"time_limit": 0.25}, 1),
    ],
    ids=["loop at time limit", "sleep at budget", "slow calls"],
)
def test_unresponsive_optimiser_is_ended(write_file, monkeypatch, body, settings, expected_count):
    if "iterations" in settings:
        monkeypatch.setattr(server, "GRACE_SECONDS", 0.1)
    assert train(write_file(TEMPLATE.format(body)), PROBLEM, **settings).points[-1].iteration == expected_count


def test_optimiser_without_call_fails_at_time_limit(write_file, monkeypatch):
    monkeypatch.setattr(server, "GRACE_SECONDS", 0.1)
    with pytest.raises(AnnealabError, match="reached its time_limit before it called the objective"):
        train(write_file(TEMPLATE.format("while True: pass")), PROBLEM, time_limit=0.1)


def test_imports_and_compilation_are_not_charged(write_file):
    """The file replaces its process's clock with one that advances only where it says so."""
    write_file("import time\ntime.clock[0] += 1000", "slow_module.py")
    file = write_file("""
        import time

        time.clock = [0.0]
        time.process_time = lambda: time.clock[0]

        def minimise(objective, start, rng):
            import jax, numba, slow_module
            from numba.extending import overload

            def advance_clock(x):
                time.clock[0] += 1000
                return x

            overload(advance_clock)(lambda x: advance_clock(lambda x: x))
            numba.njit(lambda x: advance_clock(x))(1)
            jax.jit(advance_clock)(1)
            assert time.clock[0] >= 3000
            for _ in range(5):
                time.clock[0] += 100
                objective(start)
    """)
    assert 500 <= train(file, PROBLEM).points[-1].seconds < 600


def test_killed_job_leaves_no_optimiser_running(write_file):
    file = write_file(TEMPLATE.format("open(__file__ + '.started', 'w')\n    while True: pass"))
    code = "import pathlib, sys, user_files; user_files.train(pathlib.Path(sys.argv[1] + '.py'))"
    job = subprocess.Popen([sys.executable, "-c", code, file.with_suffix("")], cwd=__file__.rpartition("/machines")[0])
    while not file.with_suffix(".py.started").exists():
        assert job.poll() is None
        time.sleep(0.05)
    processes = list_processes(file)
    job.kill()
    job.wait()
    deadline = time.monotonic() + 60
    while list_processes(file) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert len(processes) == 2 and not list_processes(file)
