import re
import shutil

from annealab.files import read_csv, write_csv
from annealab.project import ROOT
from annealab.studies.opening import sentences
from annealab.studies.report import write_report


def reported(label, tmp_path):
    folder = shutil.copytree(ROOT / "results/reference" / label, tmp_path / label)
    evidence = read_csv(folder / "data/claims/evidence.csv")
    write_csv(folder / "data/claims/evidence.csv", [evidence[0] | {"Case": "<script>"}, *evidence[1:]])
    write_report(folder)
    return folder, (folder / "report.html").read_text()


def test_the_report_is_one_file_that_opens_with_its_findings_and_keeps_text_as_text(tmp_path):
    folder, page = reported("laptop", tmp_path)
    opening, _ = page.split('<h2 id="verdicts">')
    assert len(list(sentences(folder))) == 3
    assert (opening.count("<img"), opening.count("<table")) == (1, 1)
    assert page.count('class="verdict ') == len(read_csv(folder / "verdicts.csv"))
    assert page.count("<img") == len(list(folder.glob("figures/*.png")))
    assert all(target.startswith(("#", "data:")) for target in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r"\b(inf|nan)\b", re.sub(r'src="[^"]*"', "", page))


def test_the_demos_report_shows_what_it_did_and_leads_to_the_findings(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    folder, page = reported("demo", tmp_path)
    assert re.findall(r'<h2 id="(\w+)"', page) == ["compression", "claims", "schedules", "verdicts", "provenance"]
    assert "not CIFAR-10" in next(sentences(folder))
    assert (folder / re.search(r'<a href="([^#"]+)"', page)[1]).samefile(ROOT / "results/reference/laptop/report.html")


def test_the_opening_follows_the_results(tmp_path):
    folder, _ = reported("laptop", tmp_path)
    cells, verdicts = folder / "data/compression/reproduction.csv", folder / "verdicts.csv"
    compared = [row for row in read_csv(cells) if row["metric"] != "psnr_hvs"]
    write_csv(cells, [row | {"outcome": "worse" if row["method"] == "adam" else "matches"} for row in compared])
    write_csv(verdicts, [row | {"verdict": "holds"} for row in read_csv(verdicts)])
    scores, conclusion, schedules = sentences(folder)
    assert "0 of 9 with adam, 9 of 9 with genetic and 9 of 9 with annealing" in scores
    assert "annealing is best holds at its own ratio" in conclusion
    assert schedules.endswith("3 hold.")
