"""Nevergrad's default, which picks an algorithm by the dimension and the budget."""

import nevergrad as ng


def minimise(objective, start, rng, iterations, sigma):
    vector = ng.p.Array(init=start).set_mutation(sigma=sigma)
    vector.random_state.seed(rng.integers(2**31))
    ng.optimizers.NGOpt(vector, budget=iterations).minimize(objective)
