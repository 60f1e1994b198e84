"""Print what must be installed before this interpreter can build a C extension, or nothing if it can.

Snakemake needs the package immutables, which has no wheel for Python 3.14 or later.
"""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path

compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")[0]
if not shutil.which(compiler):
    print(f"annealab needs the C compiler {compiler}: apt install build-essential, or on macOS xcode-select --install")
elif not Path(sysconfig.get_path("include"), "Python.h").exists():
    print(f"annealab needs Python's C headers: apt install python{sysconfig.get_python_version()}-dev")
