"""Tables as people save them."""

import csv
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

from annealab.errors import AnnealabError
from annealab.store.job import Job
from annealab.studies.schedules.datasets import _deal, prepare
from annealab.studies.schedules.settings import Split
from annealab.studies.schedules.user_table.table import MIN_CLASS_ROWS, read_table

SAMPLES = np.array([[1200.5 + 7 * row, -0.25 * row, row % 3] for row in range(10)])
CLEAN = "mass,höhe,count,kind\n" + "".join(
    f"{a},{b},{c:.0f},{'ab'[row % 2]}é\n" for row, (a, b, c) in enumerate(SAMPLES)
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "table.csv")


def quote_all_cells(text):
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(csv.reader(io.StringIO(text), delimiter=";"))
    return out.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("mac-roman"),
        CLEAN.replace(",", "\t").encode("cp1252"),
        CLEAN.replace(",", " , ").rstrip(),
        CLEAN.replace("-", "−"),
        CLEAN.replace("é", "e\N{COMBINING ACUTE ACCENT}", 1),
        "My measurements,,,,,\n,,,,,\n" + "".join(f",{line},\n" for line in CLEAN.splitlines()) + ",,,,,\n\n",
        "sep=;\n" + EUROPEAN,
        EUROPEAN.replace("\n12", "\n1.2"),
        EUROPEAN.replace("\n12", "\n1\N{NARROW NO-BREAK SPACE}2"),
        quote_all_cells(EUROPEAN),
        quote_all_cells(CLEAN.replace(",", ";").replace("\n12", "\n1,2")),
    ],
)
def test_saved_variants_give_equal_table(tmp_path, content):
    table = read(tmp_path, content)
    np.testing.assert_array_equal(table.samples, SAMPLES)
    assert table.labels.tolist() == [0, 1] * 5
    assert table.digest == read(tmp_path, CLEAN).digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a header and rows"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.partition("\n")[2], "line 1 holds numbers"),
        (CLEAN.replace("-0.5,", ","), "line 4 has '' under 'höhe'"),
        (CLEAN.replace("-0.5,", "NaN,"), "line 4 has 'NaN' under 'höhe'"),
        (CLEAN.replace("-0.5,", "-0,5,"), "line 4 has a value in column 5"),
        (CLEAN.replace("0,aé\n", "0,\n", 1), "line 2 has no class"),
        (CLEAN.replace("aé", "Aé", 1) + CLEAN.partition("\n")[2], "'Aé'"),
        (CLEAN + CLEAN.partition("\n")[2].replace("aé", "Aé"), "both 'aé' and 'Aé'"),
        (CLEAN.replace("bé", "aé"), "from 2 to 100 classes, and holds 1"),
        (CLEAN.replace("bé", "c", 1), "'c' has 1 of the 5 rows"),
        ("x;y\n" + "1,234;a\n2,500;b\n" * 5, "line 2 has '1,234' under 'x', whose comma may mark"),
        ("no,x,y\n" + "".join(f"{row},{row % 3},{row // 5}\n" for row in range(10)), "'no' only numbers the rows"),
        pytest.param("x,y\n" + "1,a\n" * 50_001, "limit of 50,000 rows", id="too long"),
    ],
)
def test_invalid_table_error_names_cause(tmp_path, content, message):
    with pytest.raises(AnnealabError, match=f"table.csv: .*{message}"):
        read(tmp_path, content)


def test_iris_as_a_file_gives_the_splits_of_the_built_in_one_and_a_constant_column_is_zero(tmp_path):
    samples, labels = load_iris(return_X_y=True)
    rows = "".join(
        f"{','.join(map(str, row))},0.1,{'zyx'[label]}\n" for row, label in zip(samples, labels, strict=True)
    )
    table, splits = read(tmp_path, f"a,b,c,d,e,species\n{rows}"), []
    for data, file in [("iris", None), (table.digest, {"path": tmp_path / "table.csv"})]:
        prepare(Job("", {}, tmp_path, tmp_path, 1), data, 60, 30, 60, file)
        splits.append(dict(np.load(tmp_path / "test.npz")))
    np.testing.assert_equal(splits[1], splits[0] | {"samples": np.pad(splits[0]["samples"], [(0, 0), (0, 1)])})
    with pytest.raises(AnnealabError, match="changed while the workflow ran"):
        prepare(Job("", {}, tmp_path, tmp_path, 1), "another digest", 60, 30, 60, file)


@given(st.integers(10, 50_000), st.sets(st.sampled_from(["train", "validation", "test"]), max_size=2))
def test_unset_split_sizes_cover_remaining_rows(rows, given):
    sizes = Split(**{name: 3 if name in given else None for name in Split.model_fields}).filled(rows).model_dump()
    assert sum(sizes.values()) == rows and all(sizes[name] == 3 for name in given)
    assert given or sizes == pytest.approx({"train": 0.4 * rows, "validation": 0.2 * rows, "test": 0.4 * rows}, abs=1)


@given(st.lists(st.integers(MIN_CLASS_ROWS, 14), min_size=2, max_size=30))
@example([6, 13, 13])
def test_default_splits_contain_every_class(counts):
    labels = np.repeat(np.arange(len(counts)), counts)
    sizes = Split(train=None, validation=None, test=None).filled(len(labels)).model_dump().values()
    rows, classes = zip(*_deal((np.arange(len(labels)), labels), list(sizes)), strict=True)
    assert sorted(np.concatenate(rows)) == list(range(len(labels)))
    assert [len(set(part)) for part in classes] == [len(counts)] * 3


FRAME = pd.DataFrame({"x": np.arange(60) * 7 % 11 / 4, "y": np.arange(60) * 3 % 5, "kind": np.repeat(list("abc"), 20)})
SHUFFLED = np.random.default_rng(0).permutation(60)
WRITERS = {
    "pandas": lambda path: FRAME.to_csv(path),
    "pandas twice": lambda path: pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(path),
    "pandas without names": lambda path: FRAME.set_axis(range(3), axis=1).to_csv(path),
    "pandas with class name": lambda path: FRAME.set_axis([0, 1, "target"], axis=1).to_csv(path, index=False),
    "pandas concatenated": lambda path: FRAME.set_axis([*range(20)] * 3).to_csv(path),
    "R write.csv": lambda path: FRAME.set_axis([f"row {i}" for i in range(60)]).to_csv(
        path, quoting=csv.QUOTE_NONNUMERIC
    ),
    "R write.csv2": lambda path: FRAME.to_csv(path, sep=";", decimal=","),
    "R write.table": lambda path: FRAME.to_csv(path, sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "title with commas": lambda path: path.write_text("Wine, 2024\nBy A, B, C\n" + FRAME.to_csv(index=False)),
    "class first": lambda path: FRAME[["kind", "x", "y"]].to_csv(path, index=False),
    "Id with gaps": lambda path: FRAME.assign(Id=np.arange(60) ** 2).to_csv(path, index=False),
    "shuffled PassengerId": lambda path: FRAME.set_index(pd.Index(SHUFFLED, name="PassengerId")).to_csv(path),
    "text sample_id": lambda path: FRAME.assign(sample_id=[f"S{i}" for i in range(60)]).to_csv(path, index=False),
    "workbook.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", WRITERS)
def test_table_variant_gives_values_of_frame(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = read_table(tmp_path / name)
    np.testing.assert_array_equal(table.samples, FRAME[["x", "y"]])
    assert table.labels.tolist() == [0] * 20 + [1] * 20 + [2] * 20


def test_workbook_numbers_are_never_ambiguous_and_sheet_is_named(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("Data")
    for row in [("mass", "flag", "kind"), *[(1.125, True, 1), (950, False, 2.0)] * 5]:
        sheet.append(row)
    workbook.save(tmp_path / "table.xlsx")
    table = read_table(tmp_path / "table.xlsx")
    assert table.samples[:2].tolist() == [[1.125, 1], [950, 0]]
    assert table.description == "the class is the column 'kind'; features: 2; sheet: 'Data'"
    (tmp_path / "table.xlsx").write_text(CLEAN)
    with pytest.raises(AnnealabError, match=r"cannot be read as an \.xlsx workbook"):
        read_table(tmp_path / "table.xlsx")


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        *((FRAME.replace("c", marker), f"{marker!r} marks a missing value") for marker in ("NA", "?", "nan", "#N/A")),
        (FRAME.assign(record=SHUFFLED), "'record' only numbers the rows"),
        (FRAME.assign(record=np.arange(60) ** 3), "'record' only numbers the rows"),
        (FRAME.assign(x=["950", "1.050", "1.200"] * 20), "line 3 has '1.050' under 'x', whose point may mark"),
        (FRAME.assign(kind=FRAME.y).rename(columns={"x": "Class"}), "the class may be 'Class' or 'kind'"),
    ],
)
def test_ambiguous_table_is_refused(tmp_path, frame, message):
    with pytest.raises(AnnealabError, match=re.escape(message)):
        read(tmp_path, frame.to_csv(index=False, sep=";"))


def test_named_columns_settle_ambiguity(tmp_path):
    FRAME.assign(record=SHUFFLED).to_csv(tmp_path / "table.csv")
    table = read_table(tmp_path / "table.csv", class_column="y", feature_columns=["record", "x"])
    np.testing.assert_array_equal(table.samples, np.column_stack([SHUFFLED, FRAME.x]))
    assert table.labels.tolist() == [0, 1, 2, 3, 4] * 12
    assert table.description == "the class is the column 'y'; features: 2; left out: the row labels, 'kind'"
    with pytest.raises(AnnealabError, match="0 columns named 'z'; its columns are 'x', 'y', 'kind', 'record'"):
        read_table(tmp_path / "table.csv", class_column="z")


@pytest.mark.parametrize("seed", range(20))
def test_integer_measurements_are_features(tmp_path, seed):
    values = np.random.default_rng(seed).integers(0, [5, 100, 10**4, 10**6], (60, 4))
    frame = pd.DataFrame(values, columns=["store_id", "acid", "refractive index", "price"]).assign(kind=FRAME.kind)
    np.testing.assert_array_equal(read(tmp_path, frame.to_csv()).samples, values)
