#!/usr/bin/env bash
# The kernels on an emulated Graviton must use sdot, and give this computer's bits. It says nothing about speed.
# It needs micromamba, Debian's package qemu-user, and `make test` to have made .venv.
set -euo pipefail
cd "$(dirname "$0")/../.."
arm=$(mktemp -d)
trap 'rm -rf "$arm"' EXIT

python=$(cat .python-version)
CONDA_OVERRIDE_GLIBC=2.28 micromamba create --quiet --yes --prefix "$arm/env" --platform linux-aarch64 --channel conda-forge \
  "python=$python" libstdcxx sysroot_linux-aarch64=2.28
.uv/bin/uv pip install --quiet --target "$arm/site" --python-platform aarch64-manylinux_2_28 --only-binary :all: \
  --constraint envs/requirements.txt numba pydantic filelock platformdirs

# The emulator shows this computer's /proc/cpuinfo, so numba is told the processor's name.
NUMBA_CPU_NAME=neoverse-n1 NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR="$arm/compiled" PYTHONPATH="$arm/site:workflow:tests" \
  qemu-aarch64 -cpu neoverse-n1 -L "$arm/env/aarch64-conda-linux-gnu/sysroot" "$arm/env/bin/python$python" -c '
import sys
from annealab.kernels.processor import SDOT
from annealab.machines.trainers.annealing import advance
import digests
assert SDOT
print(advance.inspect_asm(advance.signatures[0]).count("\tsdot"), "sdot instructions in annealing", file=sys.stderr)
' >"$arm/theirs"
PYTHONPATH=tests .venv/bin/python -c 'import digests' | diff - "$arm/theirs"
echo "the same bits on Arm"
