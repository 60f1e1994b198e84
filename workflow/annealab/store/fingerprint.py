"""A hash of the code that a module runs, blind to all that cannot change a result (see `syntax`)."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from annealab.files import json_digest
from annealab.project import PACKAGE
from annealab.store.syntax import Essence

# Import names whose distribution is named otherwise.
DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn", "ruamel": "ruamel.yaml"}
# Libraries that cannot change a result, so that upgrading them reruns nothing. Stages take only the demo's photographs
# from scikit-image, of which Python 3.14 and 3.15 install different releases.
INERT = {
    "cuda", "filelock", "joblib", "platformdirs", "psutil", "pydantic", "requests", "skimage", "threadpoolctl", "tqdm",
    "urllib3",
}  # fmt: skip


class Fingerprint(NamedTuple):
    code: str
    versions: dict[str, str]


def fingerprint(modules: Iterable[str]) -> Fingerprint:
    """Covers `modules`, all that they import from this package, and the libraries that those use."""
    digests: dict[str, str] = {}
    libraries: set[str] = set()
    pending = list(modules)
    while pending:
        module = pending.pop()
        top = module.partition(".")[0]
        if top != PACKAGE.name:
            libraries.add(DISTRIBUTIONS.get(top, top))
        elif module not in digests and (path := _source(module)):
            digests[module], imports = _read(path)
            pending += imports
    libraries -= INERT | sys.stdlib_module_names
    return Fingerprint(json_digest(digests), {name: _version(name) for name in sorted(libraries)})


@cache
def _source(module: str) -> Path | None:
    """None for a name that is imported from a module and is not one itself."""
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _read(path: Path) -> tuple[str, list[str]]:
    essence = Essence(path.read_bytes(), str(path))
    return json_digest(essence.text), essence.imports


@cache
def _version(distribution: str) -> str:
    return metadata.version(distribution)
