"""The running scores against a NumPy reference that reconstructs every sample."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llvmlite import binding

from annealab.kernels.objective import max_norm
from annealab.kernels.processor import FEATURES, has_sdot
from annealab.machines.patches import BASIS
from annealab.machines.stack import Machines
from annealab.machines.trainer import Problem
from oracles import SEARCHES, run, small_problem, squared_error, states

quickly = settings(max_examples=20, deadline=None, derandomize=True, database=None)
sizes = {
    "samples": st.integers(1, 200),
    "visible": st.integers(1, 40),
    "hidden": st.integers(1, 35),
    "seed": st.integers(0, 1000),
}


def assert_exact(name, problem, iterations, **changes):
    memory, machines = run(name, problem, iterations, **changes)
    assert machines.is_valid()
    for machine, samples in enumerate(problem.samples):
        weights, thresholds = machines.weights[machine], machines.thresholds[machine]
        expected = squared_error(samples, weights, thresholds)
        if name == "annealing-fast":
            expected += round(0.02 * len(samples)) * int(np.square(weights, dtype=np.int64).sum())
        assert (memory.scores if name == "genetic" else memory.score)[machine].min() == expected
    return memory, machines


@pytest.mark.parametrize("name", SEARCHES)
@quickly
@given(**sizes)
def test_running_score_is_exact_at_any_size(name, samples, visible, hidden, seed):
    assert_exact(name, small_problem(2, samples, visible, hidden, seed), 300)


def test_running_score_is_exact_in_the_patch_basis():
    memory, _ = assert_exact("annealing-fast", small_problem(2, 150, 48, 24)._replace(basis=BASIS), 5000)
    assert memory.tally[:, 0].min() > 500


def test_every_member_of_a_population_has_its_exact_score():
    problem = small_problem(1)
    memory, _ = run("genetic", problem, 50, population=6)
    members = Machines.from_flat(memory.members[0], problem.hidden)
    assert memory.scores[0].tolist() == [
        squared_error(problem.samples[0], *member) for member in zip(*members, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("annealing", {"weight_width": 512, "bias_width": 512, "threshold_width": 1e6, "temperature": 1e6}),
        ("genetic", {"weight_width": 512, "bias_width": 512, "threshold_width": 1e6, "start_width": 50}),
        ("annealing-fast", {"hot": 1e6, "cold": 1e6}),
    ],
)
def test_extreme_samples_and_settings_stay_exact(name, changes):
    samples = np.random.default_rng(0).choice([-128, 127], (1, 40, 64)).astype(np.int8)
    _, machines = assert_exact(
        name, Problem(samples, 12, np.ones(1, np.int64)), 100_000 if "hot" in changes else 3000, **changes
    )
    if name != "genetic":  # so hot that the weights ran into their limit
        assert np.square(machines.weights, dtype=float).sum() > 0.3 * max_norm(64, 12, 40)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_million_extreme_samples_stay_exact(name):
    samples = np.random.default_rng(0).choice(np.array([-128, 127], np.int8), (1, 10**6, 3))
    assert_exact(name, Problem(samples, 2, np.ones(1, np.int64)), 40)


@quickly
@given(**sizes)
def test_encoding_and_decoding_match_numpy(samples, visible, hidden, seed):
    generator = np.random.default_rng(seed)
    values = generator.integers(-128, 128, (samples, visible), np.int8)
    weights = generator.integers(-9000, 9000, (1, hidden + 1, visible), np.int32)
    machines = Machines(weights, generator.integers(-(10**6), 10**6, (1, hidden), np.int32))
    expected = states(values, weights[0], machines.thresholds[0])
    np.testing.assert_array_equal(machines.encode(0, values), expected)
    outputs = np.clip(np.floor((expected @ weights[0, :-1] + weights[0, -1]) / 256 + 0.5), -128, 127)
    np.testing.assert_array_equal(machines.decode(0, expected.astype(np.int8)), outputs)


PROCESSORS = {"generic": ("generic", ""), "avx2": ("haswell", "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt")}


@pytest.mark.parametrize("processor", PROCESSORS)
def test_other_processors_give_the_same_bits(processor, capsys):
    name, features = PROCESSORS[processor]
    if not set(filter(None, features.split(","))) <= FEATURES:
        pytest.skip("this processor cannot run that code")
    target = {
        "NUMBA_CPU_NAME": name,
        "NUMBA_CPU_FEATURES": features,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    theirs = subprocess.run([sys.executable, "-m", "digests"], env=os.environ | target, capture_output=True, text=True)
    runpy.run_module("digests")
    assert theirs.stdout == capsys.readouterr().out, theirs.stderr


@pytest.mark.parametrize(
    ("triple", "name", "expected"),
    [
        ("arm64-apple-darwin", "apple-m1", True),
        ("aarch64-linux-gnu", "neoverse-n1", True),  # Graviton 2
        ("aarch64-linux-gnu", "cortex-a72", False),  # Raspberry Pi 4
        ("x86_64-linux-gnu", "znver5", False),
    ],
)
def test_arms_byte_products_are_found_by_the_processors_name(triple, name, expected):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    assert has_sdot(triple, name, "") == expected
