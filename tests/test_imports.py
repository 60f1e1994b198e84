"""The package's layers: no import runs back up, and other packages' private parts stay in one place."""

import pytest

from annealab.project import PACKAGE
from annealab.store.syntax import Essence

LAYERS = [  # from the bottom up
    {
        "__init__",
        "errors",
        "files",
        "settings",
        "parallel",
        "project",
        "modelfile",
        "bpp",
        "own_files",
        "caches",
        "shell",
    },
    {"store"},
    {"kernels", "datasets", "pictures", "reporting", "hardware"},
    {"machines", "search"},
    {"codec", "estimator", "objective"},
    {"studies"},
    {"cli", "bench", "__main__"},
]
HEIGHTS = {part: height for height, layer in enumerate(LAYERS) for part in layer}
IMPORTS = [
    (path.relative_to(PACKAGE).with_suffix(""), imported.split("."))
    for path in sorted(PACKAGE.rglob("*.py"))
    for imported in Essence(path.read_bytes(), str(path)).imports
]
PARTS = sorted({file.parts[0] for file, _ in IMPORTS})


@pytest.mark.parametrize("part", PARTS)
def test_no_import_runs_back_up(part):
    allowed = set().union(*LAYERS[: HEIGHTS[part] + 1])
    ours = [(file, name) for file, name in IMPORTS if file.parts[0] == part and name[0] == "annealab" and name[1:]]
    assert [f"{file} imports {'.'.join(name)}" for file, name in ours if name[1] not in allowed] == []


def test_numbas_private_modules_have_one_importer_for_each_device():
    importers = {file.as_posix() for file, name in IMPORTS if name[0] == "numba" and {"core", "cpython"} & set(name)}
    assert importers == {"kernels/numba_internals", "kernels/gpu/span"}


def test_nothing_private_comes_from_scikit_learn():
    names = [name for _, name in IMPORTS if name[0] == "sklearn"]
    assert names
    assert [name for name in names if any(word.startswith("_") for word in name)] == []


def test_stages_import_only_photographs_from_scikit_image():
    """Its version is in no store key, so it must compute no result."""
    names = {".".join(name) for file, name in IMPORTS if name[0] == "skimage" and file.parts[0] != "bench"}
    assert names == {"skimage", "skimage.data"}
