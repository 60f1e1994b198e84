"""Settings as users write them, in files and after --config. Snakemake's own reading of both loses too much."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from annealab.errors import AnnealabError

NAMES = ("data_mirror", "images", "label")  # these stay as typed, though 007 and 2024_06 look like numbers
NULL_BY_DEFAULT = (*NAMES, "seeds")
NULL, TEXT = "tag:yaml.org,2002:null", "tag:yaml.org,2002:str"
SPELLINGS = (("--config", "-C"), ("--configfile", "--configfiles"))


def read_yaml(path: Path) -> Mapping[str, Any]:
    yaml = YAML(typ="safe", pure=True)
    try:
        document = yaml.compose(path.read_bytes())
        if isinstance(document, MappingNode):
            _review(document, path)
        values = yaml.constructor.construct_document(document) if document else None
    except MarkedYAMLError as error:
        problem = " ".join(str(error.problem).split())
        raise AnnealabError(f"{path}, line {error.problem_mark.line + 1}: {problem}") from None
    except YAMLError as error:
        raise AnnealabError(f"{path} is not UTF-8 or UTF-16 text: {str(error).splitlines()[0]}") from None
    if not isinstance(values, Mapping | None):
        raise AnnealabError(f"{path} must hold lines of the form key: value")
    return values or {}


def _review(node: Node, path: Path, *keys: str) -> None:
    """Keep names as text, and refuse a key with nothing after it, which is most often left over from an edit."""
    if isinstance(node, MappingNode):
        for key, value in node.value:
            if value.tag == NULL and not value.value and (keys or key.value not in NULL_BY_DEFAULT):
                where = f"{path}, line {key.start_mark.line + 1}: {'.'.join((*keys, str(key.value)))}"
                raise AnnealabError(f"{where} has no value. Remove the line, or write null to leave that out")
            _review(value, path, *keys, str(key.value))
    elif isinstance(node, ScalarNode) and keys[0] in NAMES and node.tag != NULL:
        node.tag = TEXT


def own_config(folder: Path, shipped: Path) -> Path | None:
    """The user's config.yaml, also under the names that habit or an editor gives it."""
    named = (path for path in sorted(folder.iterdir()) if re.fullmatch(r"config\.ya?ml(\.txt)?", path.name, re.I))
    files = [path for path in named if not path.samefile(shipped)]
    if len(files) > 1:
        raise AnnealabError(f"{' and '.join(map(str, files))} are both configs; keep one")
    return files[0] if files else None


def merged(base: Any, *layers: Any) -> Any:
    """Each layer laid over those before it, key by key."""
    for layer in layers:
        both = isinstance(base, Mapping) and isinstance(layer, Mapping)
        base = {**base, **{key: merged(base.get(key), value) for key, value in layer.items()}} if both else layer
    return base


def command_line(files: Sequence[str], words: Sequence[str], parsed: Mapping[str, Any], argv: Sequence[str]) -> Any:
    """What --configfile and --config set. Snakemake made `parsed` of the `words` after --config."""
    for spellings in SPELLINGS:
        if sum(word.partition("=")[0] in spellings for word in argv) > 1:
            raise AnnealabError(f"Snakemake heeds only the last {spellings[0]}; give it once, with all its values")
    typed = {}
    for key, _, text in (word.partition("=") for word in words):
        if text.startswith("{"):
            _refuse_repeats(key, text)
        elif key in NAMES and text:
            typed[key] = re.sub(r"""^(["'])(.*)\1$""", r"\2", text)
    return merged({}, *(read_yaml(Path(file)) for file in files), {**parsed, **typed})


def _refuse_repeats(key: str, text: str) -> None:
    try:
        YAML(typ="safe").load(text)
    except DuplicateKeyError as error:
        raise AnnealabError(f"--config {key}: {str(error.problem).partition(' with ')[0]}") from None
    except YAMLError:
        return  # the value then arrives as text, and is refused by name
