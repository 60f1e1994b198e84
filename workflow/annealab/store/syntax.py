"""What a source file does, as text that is the same under every version of Python, which `ast.dump` is not.

Left out is all that cannot change a result: comments, docstrings, layout, the words of errors and of printed
messages, annotations other than a class's fields, and the imports of names that only those use.
"""

import ast
from typing import Any

SPEAKERS = {"print", "sys.exit", "warnings.warn"}
# Node fields that cannot change a result: annotations, an assertion's message, the load or store context, and the flag
# for lazy imports, which Python 3.15 adds to every import.
IGNORED_FIELDS = {"annotation", "returns", "msg", "ctx", "is_lazy"}


class Essence:
    """`text` is what the source does. `imports` has every dotted name that it imports, module or not."""

    def __init__(self, source: bytes, filename: str) -> None:
        self.imports: list[str] = []
        self._words: list[str] = []
        self._names: set[str] = set()  # that the code uses
        self._bindings: dict[int, str] = {}  # the name that each `from` import binds, by its place in the words
        self._write(ast.parse(source, filename).body, in_class=False)
        if "__all__" not in self._names:  # else other modules use the imports
            for place, name in self._bindings.items():
                if name not in self._names:
                    self._words[place] = ""
        self.text = "".join(self._words)

    def _write(self, node: Any, in_class: bool) -> None:
        say = self._words.append
        match node:
            case ast.Name(name):
                self._names.add(name)
                say(f"{name},")
            case list():
                for item in node:
                    self._write(item, in_class)
            case ast.Constant(value):
                say(f"Constant({value!a})")
            case str() | int() | None:
                say(f"{node!a},")
            case ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call(function, arguments, options)) if _speaks(function, options):
                self._write(ast.Call(function, _without_wording(arguments), options), in_class)
            case ast.Raise(ast.Call(error, arguments, options), cause):
                data = [argument for argument in arguments if not _is_text(argument)]
                self._write_fields(ast.Raise(ast.Call(error, data, options), cause), in_class)
            case ast.AnnAssign(target, annotation, value) if in_class:  # pydantic and NamedTuple read these
                self._write(["field", target, annotation, value], in_class)
            case ast.AnnAssign(target, _, value):
                self._write(ast.Assign([target], value) if value else [], in_class)
            case ast.JoinedStr(parts):
                self._write_f_string(parts)
            case ast.Import(aliases):
                self.imports += [alias.name for alias in aliases]
                self._write_fields(node, in_class)
            case ast.ImportFrom(module, aliases):
                self.imports += [str(module), *(f"{module}.{alias.name}" for alias in aliases)]
                for alias in aliases:
                    if alias.name != "*" and not alias.asname:
                        self._bindings[len(self._words)] = alias.name
                    say(f"from({module},{alias.name},{alias.asname})")
            case ast.ClassDef() | ast.FunctionDef():
                self._write_fields(node, in_class=isinstance(node, ast.ClassDef))
            case _:
                self._write_fields(node, in_class)

    def _write_fields(self, node: ast.AST, in_class: bool) -> None:
        """Empty fields are left out, since each version of Python adds some."""
        self._words.append(f"{type(node).__name__}(")
        for field in node._fields:
            value = getattr(node, field, None)
            if value is not None and value != [] and field not in IGNORED_FIELDS:
                self._words.append(f"{field}=")
                self._write(value, in_class)
        self._words.append(")")

    def _write_f_string(self, parts: list[ast.expr]) -> None:
        """Versions split the literal text at different places, so its pieces run together."""
        self._words.append("<")
        for part in parts:
            if isinstance(part, ast.Constant):
                self._words.append(str(part.value).encode(errors="surrogatepass").hex())
            else:
                self._write(part, in_class=False)
        self._words.append(">")


def _speaks(function: ast.expr, options: list[ast.keyword]) -> bool:
    """Whether a call addresses the user. What is printed to a file may be a result."""
    files = {_dotted(option.value) for option in options if option.arg in ("file", None)}
    return _dotted(function) in SPEAKERS and files <= {"sys.stdout", "sys.stderr"}


def _dotted(node: ast.expr) -> str:
    return f"{_dotted(node.value)}.{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _without_wording(arguments: list[ast.expr]) -> list[ast.expr]:
    """Of a printed text, only what might do work remains."""
    kept: list[ast.expr] = []
    for argument in arguments:
        work = [node for node in ast.walk(argument) if isinstance(node, ast.Call | ast.NamedExpr)]
        kept += work if _is_text(argument) else [argument]
    return kept
