"""CMA-ES with a diagonal covariance. A full one has 2.9 million entries, too many to learn from these budgets."""

import cma


def minimise(objective, start, rng, sigma, population: int):
    options = {"CMA_diagonal": True, "popsize": population, "seed": int(rng.integers(1, 2**31)), "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(start, sigma, options)
    while not strategy.stop():
        candidates = strategy.ask()
        strategy.tell(candidates, objective(candidates))
