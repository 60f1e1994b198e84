"""Tables keep text as text, and figures tell any number of methods apart."""

import pytest

from annealab.reporting.tables import save_table
from annealab.studies.compression.results.style import LOOKS, look
from annealab.studies.schedules import figures


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<b>a|b</b>", r"&lt;b>a\|b&lt;/b>"),
        ("*a* _b_ `c` ~d~ $e$ \\", r"\*a\* \_b\_ \`c\` \~d\~ \$e\$ \\"),
        ("[link](page) &amp;\nnext", r"[link\](page) \&amp; next"),
        ("weight_width 1.2 [1.1, 1.3]", "weight_width 1.2 [1.1, 1.3]"),
    ],
)
def test_markdown_escapes_caption_header_and_cell(tmp_path, text, expected):
    save_table(tmp_path, "part-name", text, [{text: text}])
    caption, _, header, _, row = (tmp_path / "part-name.md").read_text().splitlines()
    assert [line.strip("| ") for line in (caption, header, row)] == [expected] * 3


def test_user_methods_have_distinct_colours():
    names = [f"mine{index}" for index in range(40)]
    colours = {look(name, [*LOOKS, *names])["color"].lower() for name in names}
    assert len(colours - {colour.lower() for colour, _ in LOOKS.values()}) == len(names)


def test_schedules_have_distinct_colours():
    names = [*figures.COLOURS, *(f"mine{index}.py" for index in range(12))]
    assert len({figures._line({"schedules": names}, name)["color"].lower() for name in names}) == len(names)
