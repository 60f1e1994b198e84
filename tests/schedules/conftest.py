import pytest

from annealab.studies.schedules.device import use_device


@pytest.fixture(autouse=True, scope="session")
def cpu():
    use_device("cpu")


@pytest.fixture
def block():
    """A tiny `schedules:` block."""
    shared = {
        "seeds": [0, 1],
        "side_seeds": 1,
        "base_seeds": 3,
        "tuning_seeds": 1,
        "dropout": 0.1,
        "shapes": {"exponential_end": 0.01, "cosine_period": 4, "plateau_patience": 2, "plateau_factor": 0.5},
        "job_per_seed": False,
        "optimisers": ["sgd"],
    }
    return {
        "schedules": ["constant", "linear", "exponential", "cosine", "plateau"],
        "judged_optimiser": "sgd",
        "tuning_factors": [0.01, 0.1, 1, 10, 1e12, 1e20],
        "iris": shared
        | {
            "data": "iris",
            "split": {"train": 60, "validation": 45, "test": 45},
            "networks": [[15, 7, 5]],
            "first_rates": {"sgd": 0.01},
            "epochs": 40,
            "batch": 30,
        },
        "images": shared
        | {
            "data": "digits",
            "split": {"train": 100, "validation": 60, "test": 60},
            "networks": [[4, 3]],
            "first_rates": {"sgd": 0.03},
            "epochs": 4,
            "batch": 20,
        },
    }
