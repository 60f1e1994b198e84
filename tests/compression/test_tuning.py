"""The search for settings, and what is made of its trials."""

import itertools

import numpy as np

from annealab.studies.compression.results.tuning import effects
from annealab.studies.compression.stages.tune import coordinate_search


def test_the_search_for_settings_finds_a_minimum_and_skips_invalid_values():
    def error(values):
        return None if values["b"] > 1 else 1 + np.log2(values["a"] / 8) ** 2 + np.log2(values["b"] / 0.25) ** 2

    trials = list(itertools.islice(coordinate_search({"a": 1, "b": 1}, 2, error), 12))
    assert len({tuple(values.values()) for _, values, _ in trials}) == 12
    assert min(trials, key=lambda trial: trial[2])[1] == {"a": 8, "b": 0.25}


def test_an_effect_is_measured_from_the_best_trial_so_far():
    trials = [
        {"changed": name, "validation_mse": error} for name, error in (("", 200), ("a", 100), ("b", 150), ("a", 110))
    ]
    assert list(effects(trials, "a")) == [50, 10]
