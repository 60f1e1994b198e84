"""Homes, caches and paths as people have them."""

import os
import shlex
import subprocess
import sys
import sysconfig
import venv

import pytest

from annealab import caches
from annealab.project import PACKAGE
from annealab.studies.folder import REFERENCE, or_shipped

DRAW = "from annealab.kernels.random import *; print(starting_values(np.ones(1, np.int64), (2,), 99))"


def test_a_damaged_kernel_cache_is_made_again(tmp_path):
    def drawn():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", DRAW], env=environment)

    expected = drawn()
    for pattern, length in (("*.nbi", 0), ("*.nbc", 500)):
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(file.read_bytes()[:length])
        assert drawn() == expected
        assert file.stat().st_size > length


@pytest.mark.parametrize("mode", [0o700, 0o777])
def test_with_no_cache_folder_a_private_one_serves(tmp_path, monkeypatch, mode):
    monkeypatch.setattr(caches.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(caches, "_private_folder", caches._private_folder.__wrapped__)
    (usual := tmp_path / f"annealab-{os.getuid()}").mkdir()
    usual.chmod(mode)
    found = caches.cache_root(f"{os.devnull}/cache")
    assert found.parent == tmp_path and found.stat().st_mode & 0o777 == 0o700
    assert (found == usual) == (mode == 0o700)


def test_the_workflow_runs_with_no_home_and_with_a_space_in_pythons_path(tmp_path):
    venv.create(environment := tmp_path / "My Work (2)/.venv", symlinks=True)
    borrowed = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n{PACKAGE.parent}\n"
    (next(environment.glob("lib/python*/site-packages")) / "borrowed.pth").write_text(borrowed)
    variables = {name: value for name, value in os.environ.items() if not name.startswith("XDG")}
    command = [environment / "bin/python", *shlex.split("-m annealab run store --config budget=demo")]
    options = {"cwd": tmp_path, "env": variables | {"HOME": f"{os.devnull}/home"}, "text": True}
    assert "state" in subprocess.check_output(command, **options)


def test_the_shipped_reference_stands_in_for_a_missing_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = REFERENCE / "demo"
    folder.mkdir(parents=True)
    (folder / "claims.csv").touch()
    assert or_shipped(folder, "claims.csv") == folder
    assert (or_shipped(folder, "compression.csv") / "compression.csv").read_text().startswith("method,")
