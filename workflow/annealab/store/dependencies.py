"""What a user's code read while a result was computed. The result is valid only while all of that is unchanged.

A dependency is named "KIND:TARGET", and its state is a JSON value:

    module:PATH      the hash of a Python file's syntax tree
    file:PATH        the hash of a file's bytes
    listing:PATH     the hash of the names in a directory
    exists:PATH      whether a file or directory exists
    variable:NAME    the hash of an environment variable
    package:NAME     the version of an installed distribution
"""

import ast
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from annealab.files import file_digest, json_digest, read_json, write_json

Dependencies = Mapping[str, str | None]  # the state of each, which is None if its target is missing

LOG_NAME = "dependencies.json"  # in a job's scratch directory
OUTPUT = "written by the run"  # the state of a path that is therefore no dependency
CHANGED = "changed during the run"  # equal to no later state


def compute_state(name: str) -> str | None:
    """Return the present state of the dependency `name`."""
    kind, _, target = name.partition(":")
    path = Path(target)
    with suppress(OSError, metadata.PackageNotFoundError):
        match kind:
            case "module":
                with suppress(SyntaxError, ValueError):
                    return json_digest(ast.unparse(ast.parse(path.read_bytes())))
                return file_digest(path)
            case "file":
                return file_digest(path) if path.is_file() else None
            case "listing":
                names = (entry.name for entry in path.iterdir())
                return json_digest(sorted(name for name in names if not name.startswith((".", "__pycache__"))))
            case "exists":
                return "yes" if path.exists() else None
            case "variable":
                return json_digest(os.environ[target]) if target in os.environ else None
            case "package":
                distribution = metadata.distribution(target)
                if distribution.origin:  # installed from a directory or a URL, so one version can have any code
                    return f"{distribution.version}+{json_digest(distribution.read_text('RECORD'))[:12]}"
                return distribution.version
    return None


def is_current(dependencies: Dependencies, get_state: Callable[[str], str | None] = compute_state) -> bool:
    """Return whether each dependency still has the given state. `get_state` may cache `compute_state`."""
    return all(get_state(name) == state for name, state in dependencies.items())


def get_package_versions(dependencies: Dependencies) -> dict[str, str | None]:
    """Return the version of each distribution among the dependencies."""
    return {name.removeprefix("package:"): state for name, state in dependencies.items() if name.startswith("package:")}


_get_distributions = cache(metadata.packages_distributions)


def resolve_accesses(accesses: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """Return the dependencies, with their present states, for the (kind, target) pairs that a process reported.

    Besides the kinds of dependency there are "output", a path that was written, and "library", a path under
    site-packages. Paths are absolute, and become relative if they are in the working directory.
    """
    dependencies: dict[str, str | None] = {}
    for kind, target in accesses:
        if kind == "library":
            module_name = target.rpartition("-packages/")[2].partition("/")[0].partition(".")[0]
            names = [f"package:{name}" for name in _get_distributions().get(module_name, ())]
            names = names or ([f"module:{target}"] if target.endswith(".py") else [])  # copied there by hand
        else:
            if Path(target).is_relative_to(Path.cwd()):
                target = str(Path(target).relative_to(Path.cwd()))
            if kind == "output":
                dependencies |= dict.fromkeys((f"file:{target}", f"exists:{target}"), OUTPUT)
                continue
            names = [f"{kind}:{target}"]
        dependencies |= {name: compute_state(name) for name in names if name not in dependencies}
    return dependencies


def merge_dependencies(earlier: Dependencies, later: Dependencies) -> dict[str, str | None]:
    """Combine two observations. A file whose state differs between them, and that is no output, becomes CHANGED."""
    merged = {**earlier, **later}
    for name in earlier.keys() & later.keys():
        if OUTPUT in (earlier[name], later[name]):
            merged[name] = OUTPUT
        elif earlier[name] != later[name] and name.startswith(("file:", "module:", "package:")):
            merged[name] = CHANGED
    return merged


def append_to_log(scratch_directory: Path, dependencies: Dependencies) -> None:
    """Record what the checkpoints in `scratch_directory`, and so the job's result, depend on."""
    path = scratch_directory / LOG_NAME
    logged = read_json(path) if path.exists() else {}
    if (merged := merge_dependencies(logged, dependencies)) != logged:
        write_json(path, merged)


def read_log(scratch_directory: Path) -> dict[str, str | None]:
    """Return the recorded dependencies, sorted by name."""
    path = scratch_directory / LOG_NAME
    return {name: state for name, state in sorted(read_json(path).items()) if state != OUTPUT} if path.exists() else {}
