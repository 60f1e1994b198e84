"""One table in three formats."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tabulate import LATEX_ESCAPE_RULES, tabulate

from annealab.files import write_csv, write_text
from annealab.reporting.captions import add_caption

Rows = Sequence[Mapping[str, str]]


def _alignment(cells: Sequence[str]) -> str:
    return "right" if all(re.fullmatch(r"[-\d.,/()\[\]– ]*", cell) for cell in cells) else "left"


def _escape_markdown(text: str) -> str:
    """Escape what GitHub Flavored Markdown would take for markup. An underscore within a word is none."""
    markup = r"[\\`*|<~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.splitlines())).replace(r"\<", "&lt;")


def save_table(folder: Path, name: str, caption: str, rows: Rows, printed: Rows = ()) -> None:
    """Write <name> as CSV, Markdown and LaTeX, the last from `printed` if a page needs narrower rows.

    `name` starts with its part, and cells are formatted.
    """

    def layout(rows: Rows, style: str) -> str:
        alignments = [_alignment([row.get(column, "") for row in rows]) for column in rows[0]]
        return tabulate(rows, "keys", style, disable_numparse=True, colalign=alignments)

    write_csv(folder / f"{name}.csv", rows)
    markdown_rows = [{_escape_markdown(key): _escape_markdown(cell) for key, cell in row.items()} for row in rows]
    write_text(folder / f"{name}.md", f"{_escape_markdown(caption)}\n\n{layout(markdown_rows, 'pipe')}\n")
    escaped, latex = caption.translate(str.maketrans(LATEX_ESCAPE_RULES)), layout(printed or rows, "latex_booktabs")
    write_text(
        folder / f"{name}.tex", f"\\begin{{table}}\n\\centering\n\\caption{{{escaped}}}\n{latex}\n\\end{{table}}\n"
    )
    add_caption(folder, name, caption)
