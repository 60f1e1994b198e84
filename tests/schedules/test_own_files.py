import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from annealab.errors import AnnealabError
from annealab.files import read_csv
from annealab.own_files import name_of
from annealab.project import ROOT
from annealab.studies.lab import Lab
from annealab.studies.schedules.own_schedule import multipliers
from annealab.studies.schedules.settings import Split


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def factor(epoch, epochs): return 1", "must define multiplier"),
        ("def multiplier(epoch, epochs)\n    return 1", "SyntaxError: .*line 1"),
        ("import missing", "line 1: ModuleNotFoundError"),
        ("def multiplier(epoch): return 1", r"TypeError in multiplier\(0, 4\)"),
        (
            "def multiplier(epoch, epochs):\n    return 1 / (2 - epoch)",
            r"line 2: ZeroDivisionError in multiplier\(2, 4",
        ),
        *(
            (f"multiplier = lambda *_: {bad}", "must give a finite number")
            for bad in ("None", "-1", "1e999", "'1'", "2.0**200", "2**2000")
        ),
    ],
)
def test_a_faulty_schedule_is_named(tmp_path, code, message):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(AnnealabError, match=f"mine.py.*{message}"):
        multipliers(tmp_path / "mine.py", 4)


def test_files_are_found_beside_their_config_and_an_edit_to_a_helper_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("course").mkdir()
    Path("course/my.py").write_text("from helper import LEVEL\nmultiplier = lambda epoch, epochs: LEVEL * epoch")
    Path("course/table.csv").write_text("x,kind\n" + "1,a\n2,b\n" * 5)
    iris = {"data": "table.csv", "epochs": 3, "split": {"test": 4}}
    config = {"schedules": {"schedules": ["constant", "my.py"], "iris": iris, "images": None}}
    for level in (1, 2):
        Path("course/helper.py").write_text(f"LEVEL = {level}")
        study = Lab(config, ["course/settings.yaml"]).schedules
        assert study.own_schedules == {"my.py": {"table.csv": [0, level, 2 * level]}}
    assert study.experiments["table.csv"].split == Split(train=4, validation=2, test=4)
    with pytest.raises(AnnealabError, match=r"there is no file .*table\.csv"):
        Lab(config)


@pytest.mark.parametrize(("file", "name"), [("data/Вино (2).CSV", "Вино_2_.csv"), ("=$x|<b>{y}.py", "x_b_y_.py")])
def test_a_files_name_stays_plain_text(file, name):
    assert name_of(file) == name


def test_the_page_runs_and_an_edit_retrains_only_what_depends_on_it(tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/own-schedules.md").read_text(), re.DOTALL))
    (tmp_path / "warmup.py").write_text(blocks["python"])
    (tmp_path / "config.yaml").write_text(blocks["yaml"])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def stages_run_by(script):
        before = set(tmp_path.glob("results/store/*/*/"))
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)
        return {folder.parent.name for folder in set(tmp_path.glob("results/store/*/*/")) - before}

    def own_runs():
        return [row for row in read_csv(tmp_path / "results/wine/schedules.csv") if row["schedule"] == "warmup.py"]

    assert {"prepare", "follow_schedules", "follow_own_schedule"} <= stages_run_by(blocks["sh"])
    assert len(own_runs()) == 10 and all(float(row["last_auc"]) > 0.97 for row in own_runs())
    assert {(row["dataset"], row["first_rate"]) for row in own_runs()} == {("wine.csv", "0.00012")}
    page = (tmp_path / "results/wine/report.html").read_text()
    assert (
        "warmup.py is quicker than the constant rate" in page
        and "(class column: cultivar): 71 training, 36 validation and 71 test" in page
    )

    (tmp_path / "warmup.py").write_text(blocks["python"].replace("0.05", "0.5"))
    table = tmp_path / "wine.csv"
    table.write_text(table.read_text().replace(",", ";").replace(".", ","))
    assert stages_run_by("annealab run") == {"follow_own_schedule", "summarise_schedules", "plot_schedules"}
    assert {row["first_rate"] for row in own_runs()} == {"1.2e-05"}
