"""The trainers behind scikit-learn's interface, for any table of numbers."""

import json
import warnings
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from annealab import modelfile
from annealab.errors import AnnealabError
from annealab.files import check_output
from annealab.kernels.objective import SCALE, max_norm
from annealab.kernels.random import stream_key
from annealab.machines.fitting import fit
from annealab.machines.grid import Grid, Matrix, fit_grid, pieces
from annealab.machines.layers import errors_by_split, machine_error
from annealab.machines.patches import BASIS, VALUES
from annealab.machines.stack import MAX_HIDDEN, MAX_VALUES, MAX_VISIBLE, Machines
from annealab.machines.subspace import reduce
from annealab.machines.trainer import Problem, Trainer, TrainerSettings
from annealab.machines.training import Execution
from annealab.machines.user_trainer.trainer import UserTrainer, find_trainer
from annealab.settings import Settings

KIND, VERSION = "estimator", 2
LEAST_DIRECTIONS = 64

TUNED_SPREAD, TUNED_WEIGHTS = 63, 24 * VALUES  # of the problem that a trainer's defaults suit

# The study's variants of a trainer: its name, and what they change in its defaults.
CONTROLS: dict[str, tuple[str, dict[str, Any]]] = {
    "adam-cd3": ("adam", {"gibbs_steps": 3, "rate": 0.0028}),
    "adam-pcd": ("adam", {"persistent": True, "rate": 0.0014}),
    "annealing-cold": ("annealing", {"temperature": 0, "threshold_width": 144}),
}


class _Parameters(Settings):
    """What `fit` checks. scikit-learn checks `random_state`, and `verbose` may be anything."""

    n_components: int = Field(ge=1, le=MAX_HIDDEN)
    trainer: str
    iterations: int | None = Field(ge=1)
    settings: dict[str, Any] | None
    n_directions: Annotated[int, Field(ge=1)] | Literal["auto"] | None
    same_units: bool
    patches: bool
    validation_fraction: float = Field(ge=0, lt=1)
    device: Literal["auto", "cpu", "cuda"]


class BoltzmannCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """One restricted Boltzmann machine that codes each row as bits. docs/python.md has examples.

    Parameters
    ----------
    n_components : bits for a row.
    trainer : a trainer's name, such as "annealing-fast", "adam", "annealing" or "genetic", one of `CONTROLS`, or a
        file "NAME.py" that defines `minimise`.
    iterations : None takes a number that suits the trainer and the machine's size.
    settings : the trainer's own settings, laid over the defaults. Their unit is the integer grid's.
    n_directions : train within so many principal directions of the data. None keeps the features. "auto" takes
        twice `n_components`, and at least 64, if there are more than twice as many features as that.
    same_units : whether an error counts alike in all features. If not, it counts as a share of its feature's range.
    patches : whether rows are 4×4 RGB patches, for which unit moves have a better basis. It implies `same_units`.
    validation_fraction : the share of rows held out to choose the best state. 0 judges on the training rows.
    device : "cpu" or "cuda". "auto" is the CPU, since one machine can use only one block of a GPU.
    random_state : as in scikit-learn, but fixed by default.
    verbose : whether to show progress.

    Attributes
    ----------
    mean_, scale_ : of each feature. A row x is the integers round((x − mean_) × scale_), clipped to ±127.
    components_ : (n_components, n_features), in the data's units.
    curve_ : errors by iteration, on the integer grid and within the directions.
    """

    def __init__(
        self,
        n_components: int = 16,
        *,
        trainer: str = "annealing-fast",
        iterations: int | None = None,
        settings: dict[str, Any] | None = None,
        n_directions: int | str | None = "auto",
        same_units: bool = False,
        patches: bool = False,
        validation_fraction: float = 0.1,
        device: str = "auto",
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.trainer = trainer
        self.iterations = iterations
        self.settings = settings
        self.n_directions = n_directions
        self.same_units = same_units
        self.patches = patches
        self.validation_fraction = validation_fraction
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        chosen = _Parameters.parse({name: _plain(getattr(self, name)) for name in _Parameters.model_fields})
        X = self._validated(X, reset=True)
        count, features = X.shape
        if features > MAX_VISIBLE or count * features > MAX_VALUES:
            raise AnnealabError(
                f"X is {count:,} × {features:,}; the limits are {MAX_VISIBLE:,} features and {MAX_VALUES:,} values"
            )
        if chosen.patches and features != VALUES:
            raise AnnealabError(f"patches=True needs {VALUES} features, and X has {features}")
        grid, spread = fit_grid(X, chosen.same_units or chosen.patches, max_norm(features, chosen.n_components, count))
        generator = check_random_state(self.random_state)
        key = np.array([stream_key(int(generator.randint(2**31)))])
        samples = grid.place(X)[generator.permutation(count)]
        subspace = None
        if directions := _directions_for(chosen, features):
            subspace, samples = reduce(samples, directions, max_norm(directions, chosen.n_components, count))
            spread = float(np.sqrt(np.square(samples, dtype=np.int16).mean()))
        trainer, settings = _trainer_for(chosen, samples.shape[1], spread)

        held_out = int(chosen.validation_fraction * count)
        splits = (samples[held_out:], samples[:held_out] if held_out else samples)

        def judge(machines: Machines) -> np.ndarray:
            return errors_by_split(lambda _, split: machine_error(machines, 0, splits[split]), 1, 1)

        problem = Problem(splits[0][None], chosen.n_components, key, BASIS if chosen.patches else None)
        device = "cpu" if chosen.device == "auto" else chosen.device
        execution = Execution(device, label=chosen.trainer if self.verbose else None)
        result = fit(trainer, problem, settings, judge, execution)
        for note in result.notes:
            warnings.warn(f"{chosen.trainer}: {note}", stacklevel=2)
        (self.mean_, self.scale_), self.curve_ = grid, result.curve()
        self.machines_ = subspace.lift(result.machines) if subspace else result.machines
        return self

    @property
    def components_(self) -> np.ndarray:
        return self.machines_.weights[0, :-1] / (SCALE * self.scale_)

    @property
    def _n_features_out(self) -> int:
        return self.machines_.thresholds.shape[1]

    def _validated(self, X: Any, reset: bool = False) -> Matrix:
        return validate_data(self, X, dtype="numeric", accept_sparse="csr", reset=reset)

    def _bits(self, X: Matrix) -> np.ndarray:
        return (self.machines_.encode(0, Grid(self.mean_, self.scale_).place(X)) > 0).view(np.uint8)

    def transform(self, X: Any) -> np.ndarray:
        """uint8 (n_samples, n_components), of zeros and ones."""
        check_is_fitted(self, "machines_")
        return self._bits(self._validated(X))

    def inverse_transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "machines_")
        bits = check_array(X, dtype=np.float64)
        if bits.shape[1] != self._n_features_out:
            raise AnnealabError(f"X has {bits.shape[1]} columns, and a code has {self._n_features_out}")
        return (2 * bits - 1) @ self.components_ + (self.machines_.weights[0, -1] / (SCALE * self.scale_) + self.mean_)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error of the reconstruction, in the data's units."""
        check_is_fitted(self, "machines_")
        X = self._validated(X)
        error = sum(float(np.square(self.inverse_transform(self._bits(x)) - x).sum()) for _, x in pieces(X))
        return -error / (X.shape[0] * X.shape[1])

    def save(self, path: str | Path) -> None:
        """In the format of docs/formats.md. A random_state that is no integer is saved as None."""
        check_is_fitted(self, "machines_")
        check_output(Path(path), "an annealab model", modelfile.is_model)
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        about = {"parameters": self.get_params() | {"random_state": seed}, "curve": self.curve_}
        about["feature_names"] = list(getattr(self, "feature_names_in_", ()))
        text = json.dumps(about, default=lambda value: value.item()).encode()
        arrays = {"mean": self.mean_, "scale": self.scale_, "about": np.frombuffer(text, np.uint8)}
        modelfile.write(Path(path), KIND, self.machines_._asdict() | arrays, VERSION)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        kind, arrays = modelfile.read(Path(path))
        if kind != KIND:
            raise AnnealabError(f"{path} holds a model of kind {kind!r}, not an estimator")
        try:
            return cls._from_arrays(arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise AnnealabError(f"{path} is a damaged estimator: {error!r}") from None

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        about = json.loads(arrays["about"].tobytes())
        coder = cls(**{"same_units": True, "n_directions": None} | about["parameters"])  # as version 1 was fitted
        coder.machines_, coder.curve_ = Machines(arrays["weights"], arrays["thresholds"]), about["curve"]
        coder.mean_, coder.scale_ = arrays["mean"], np.broadcast_to(arrays["scale"], arrays["mean"].shape).copy()
        fitting = coder.machines_.is_valid() and coder.mean_.shape == coder.machines_.weights.shape[2:]
        if not (fitting and np.isfinite([coder.mean_, coder.scale_]).all() and coder.scale_.min() > 0):
            raise ValueError("its arrays have the wrong shape, type or range")
        coder.n_features_in_ = len(coder.mean_)
        if about["feature_names"]:
            coder.feature_names_in_ = np.array(about["feature_names"], object)
        return coder


def _plain(value: Any) -> Any:
    """Python's own numbers for NumPy's, which a grid search hands out."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def _directions_for(chosen: _Parameters, features: int) -> int | None:
    if chosen.n_directions == "auto":
        count = max(LEAST_DIRECTIONS, 2 * chosen.n_components)
        return count if features > 2 * count else None
    if chosen.n_directions and (chosen.patches or chosen.n_directions > features):
        raise AnnealabError(f"n_directions must be at most the {features} features, and cannot go with patches=True")
    return chosen.n_directions


def _trainer_for(chosen: _Parameters, features: int, spread: float) -> tuple[Trainer | UserTrainer, TrainerSettings]:
    """The user's settings lie over the trainer's defaults, which are carried over to the data's spread."""
    name, changes = CONTROLS.get(chosen.trainer, (chosen.trainer, {}))
    trainer, ratio = find_trainer(name, ["."]), max(spread, 1) / TUNED_SPREAD
    dilution = min(1, TUNED_WEIGHTS / (chosen.n_components * features))  # of one weight's part in the MSE
    factors = {"length": ratio, "area": ratio**2, "temperature": ratio**2 * dilution}
    values = {**trainer.defaults, **changes}
    for key, field in trainer.Settings.model_fields.items():
        for unit, factor in factors.items():
            if key in values and unit in field.metadata:
                values[key] = max(values[key] * factor, *(getattr(bound, "ge", 0) for bound in field.metadata))
    parameters = (chosen.n_components + 1) * (features + 1)
    if iterations := chosen.iterations or trainer.iterations_per_parameter * parameters:
        values["iterations"] = iterations
    return trainer, trainer.Settings.parse(values | (chosen.settings or {}), "settings")
