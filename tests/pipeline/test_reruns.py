"""What reruns after each kind of change. Every test runs Snakemake."""

import os
import shutil

from PIL import Image
from skimage import data

from annealab.files import read_csv

LIBRARY = "workflow/annealab"
FAST = f"{LIBRARY}/machines/trainers/annealing_fast.py"
AFTER_FAST = {
    "train annealing-fast": 3,
    "evaluate annealing-fast": 3,
    "summarise_compression": 1,
    "plot_compression": 1,
}


def test_nothing_reruns_in_a_copied_folder_or_after_a_touch_or_without_snakemakes_records(project, built):
    assert project.computed() == {}
    assert project.computed() == {}
    assert "Nothing to be done" in project.output
    for path in project.folder.rglob("*"):
        path.touch()
    shutil.rmtree(project / ".snakemake")
    shutil.rmtree(project / "results/demo")
    assert project.computed() == {}
    assert project.table() == built.table()


def test_a_setting_is_seen_without_snakemakes_records_and_in_a_copied_results_folder(project, built):
    words = ("--config", "methods={annealing-fast: {cold: 3e-2}}")
    shutil.copytree(project / "results/demo", project / "results/copy")
    shutil.rmtree(project / ".snakemake")
    project.run("results/demo/work/images/train.npy")
    assert project.computed(*words) == AFTER_FAST
    project.run(*words, "label=copy")
    assert (project / "results/copy/compression.csv").read_text() == project.table() != built.table()


def test_nothing_reruns_for_comments_docstrings_messages_gpu_code_cores_or_a_mirror(project):
    project.edit(f"{LIBRARY}/kernels/gpu/team.py", "THREADS = 512", "THREADS = 256")
    project.edit(f"{LIBRARY}/machines/random_search.py", "too large to score", "that are too large to score")
    project.edit(FAST, '"""Our annealing', '# A remark.\n\n"""Reworded. Our annealing')
    project.edit(FAST, '"""Bring a new', '"""Reworded. Bring a new')
    assert project.computed("--cores", "1", "--config", "data_mirror=elsewhere") == {}


def test_a_setting_reruns_its_trainer_alone_and_changing_it_back_finds_the_old_result(project, built):
    assert project.computed("--config", "methods={annealing-fast: {cold: 3e-2}}") == AFTER_FAST
    assert project.table() != built.table()
    assert project.computed() == {}
    assert project.table() == built.table()


def test_code_reruns_its_trainer_alone_and_fails_the_check(project):
    project.edit(FAST, "VISIT = 16", "VISIT = 8")
    assert project.computed("check", fails=True) == AFTER_FAST
    assert "method=annealing-fast, bpp=3, seed=0: model is" in project.output
    assert "method=annealing," not in project.output
    project.edit(FAST, "VISIT = 8", "VISIT = 16")
    assert project.computed("check") == {}


def test_plotting_code_redraws_and_trains_nothing(project):
    figure = project / "results/demo/figures/compression-quality.png"
    before = figure.read_bytes()
    project.edit(f"{LIBRARY}/reporting/figures.py", '"font.size": 8', '"font.size": 7')
    assert project.computed() == {"plot_compression": 1}
    assert figure.read_bytes() != before


def test_a_stage_that_writes_the_same_bytes_stops_the_rerun(project):
    project.edit(f"{LIBRARY}/studies/compression/stages/cut_patches.py", "list(positions)", "[*positions]")
    assert project.computed() == {"cut_patches": 1}


def test_own_pictures_rerun_when_their_bytes_change_whatever_their_date(project):
    folder = project / "mes photos d'été"
    (folder / "more").mkdir(parents=True)
    for stray in ("notes.txt", "notes.jpg"):
        (folder / stray).write_text("not a picture")
    paths = [folder / "a.BMP", folder / "b.Png", folder / "more/c.jpeg"]
    for path, picture in zip(paths, (data.astronaut(), data.coffee(), data.camera()), strict=True):
        Image.fromarray(picture[100:170, 200:299]).save(path)
    words = ("--config", f"images={folder.name}", "methods={annealing: null}")
    everything = AFTER_FAST | {"split": 1, "cut_patches": 1}
    table = project.table()
    assert project.computed(*words) == everything
    assert "Files left out: 2, namely ./notes.jpg and ./notes.txt." in project.output
    assert project.table() == table
    (results,) = (project / "results").glob("demo-mes_photos*")
    report = (results / "report.html").read_text()
    assert "your own pictures" in report
    assert "Verdicts" not in report
    assert "MSE, paper" not in report

    paths[1].rename(folder / "renamed.png")
    assert set(project.computed(*words)) == {"summarise_compression", "plot_compression"}
    places = [row for row in read_csv(results / "data/compression/pictures.csv") if not row["why"]]
    assert {row["picture"] for row in places} == {"./a.BMP", "./renamed.png", "./more/c.jpeg"}
    assert [row["split"] for row in places] == ["test", "train", "validation"]
    assert "./more/c.jpeg" in (results / "report.html").read_text()

    old = paths[0].stat()
    Image.fromarray(data.rocket()[100:170, 200:299]).save(paths[0])
    os.utime(paths[0], ns=(old.st_atime_ns, old.st_mtime_ns))
    assert paths[0].stat().st_size == old.st_size
    assert {"split", "evaluate annealing-fast", "summarise_compression"} <= set(project.computed(*words))

    project.run(*words, "label=demo")
    assert "is of your own pictures" in project.run("accept", fails=True)


def test_a_changed_reference_fails_the_check_until_the_run_is_accepted(project):
    mse = project.table().splitlines()[1].split(",")[3]
    project.edit("results/reference/demo/compression.csv", mse, f"{1.001 * float(mse):.6g}")
    assert f"method=annealing, bpp=3, seed=0: mse is {mse}" in project.run("check", fails=True)
    project.run("accept", "--config", "methods={annealing: {temperature: 9}}")  # takes the folder as it stands
    assert not (project / "results/demo.previous").exists()
    project.run("check")


def test_accept_of_incomplete_results_changes_nothing(project):
    def read_reference():
        return {path: path.read_bytes() for path in (project / "results/reference").rglob("*.*")}

    expected = read_reference()
    (project / "results/demo/tables/compression-methods.md").unlink()
    assert "is incomplete: it lacks tables/compression-methods.md" in project.run("accept", fails=True)
    assert read_reference() == expected


def test_redraw_needs_only_the_reference(project, built):
    """A figure with the same pixels keeps its files, which another library's version encodes otherwise."""
    for name in ("results/store", "results/demo"):
        shutil.rmtree(project / name)
    figures = project / "results/reference/demo/figures"
    expected = {path.name: path.read_bytes() for path in (built / "results/demo/figures").iterdir()}
    for name in ("compression-time.png", "compression-time.pdf"):
        expected[name] += b"\n"
        (figures / name).write_bytes(expected[name])
    for name in ("compression-quality.png", "compression-quality.pdf"):
        shutil.copy(figures / name.replace("quality", "samples"), figures / name)
    for name in ("compression-filters.pdf", "compression-samples.png", "compression.json"):
        (figures / name).unlink()
    assert project.computed("redraw") == {}
    assert {path.name: path.read_bytes() for path in figures.iterdir()} == expected


def test_a_dry_run_sees_every_job_and_builds_nothing(fresh):
    assert sum(job.rule == "train" and "method=annealing-fast" in job.wildcards for job in fresh.jobs()) == 3
    assert not fresh.entries()
