"""The graph, as Snakemake's own commands show it."""

import subprocess
import sys

import pytest

from annealab.files import read_csv
from annealab.studies.config import read_yaml
from annealab.studies.run_settings import BUDGETS

EVERYTHING = ("all", "tune")
MODEL = "results/demo/models/annealing-3bpp-seed0.npz"


@pytest.mark.parametrize("budget", BUDGETS)
def test_every_budget_plans_every_part_and_each_file_has_one_maker(shipped, budget):
    jobs = shipped.jobs(*EVERYTHING, "--config", f"budget={budget}")
    outputs = [file for job in jobs for file in job.output if file]
    assert len(set(outputs)) == len(outputs)
    assert {f"plot_{part}" for part in ("compression", "claims", "schedules", "tuning")} <= {job.rule for job in jobs}


def rules_that_see_test_data(jobs):
    """Through any chain of files. A dry run lists each job after those that it needs."""
    tainted, rules = set(), set()
    for job in jobs:
        if any(file in tainted or file.endswith(("/test.npy", "/test.npz")) for file in job.input):
            tainted.update(job.output)
            rules.add(job.rule)
    return {rule for rule in rules - {*EVERYTHING} if not rule.startswith(("summarise", "plot", "describe", "write"))}


def test_only_scoring_and_the_curves_see_the_test_split_and_a_leak_would_show(shipped):
    """The schedules report their AUC on it as they go, beside that of the base runs, and choose nothing by it."""
    allowed = {"evaluate", "evaluate_long", "code_classically", "train_base", "follow_schedules"}
    assert rules_that_see_test_data(shipped.jobs(*EVERYTHING)) == allowed
    shipped.edit("workflow/rules/data.smk", "output.validation", "output.test")
    shipped.edit("workflow/rules/schedules.smk", "output.validation", "output.test")
    leaks = rules_that_see_test_data(shipped.jobs(*EVERYTHING)) - allowed
    assert leaks == {"cut_patches", "train", "train_long", "unpack", "unpack_long", "search_settings", "tune_rate"}


def test_one_verdict_needs_only_its_own_methods(shipped):
    jobs = shipped.jobs("claims", "--config", "claims={verdicts: [7]}")
    assert {job.wildcards[0] for job in jobs if job.rule == "train_long"} == {"method=adam", "method=adam-pcd"}


def test_snakemakes_own_commands_see_the_finished_run(project):
    project.run()
    assert project.run("--dag").count('label = "train') == 6
    assert project.run("--rulegraph").count('label = "train"') == 1
    assert f"{MODEL}\t" in (summary := project.run("--summary"))
    assert "update pending" not in summary
    changed = project.run("--list-params-changes", "--config", "methods={annealing: {temperature: 50}}")
    assert MODEL in changed
    assert "annealing-fast-3bpp" not in changed
    project.run("--report", "snakemake.html")
    assert "compression-quality.png" in (project / "snakemake.html").read_text()
    assert (
        "kept in results/store/train/"
        in (project / "results/demo/work/compression/train/annealing/3bpp/seed0/log.txt").read_text()
    )

    date = (project / MODEL).stat().st_mtime_ns
    assert project.computed("-R", "train") == {}
    assert (project / MODEL).stat().st_mtime_ns > date
    assert "add --config recompute=true" in project.output
    assert project.computed(MODEL, "-R", "train", "--config", "recompute=true") == {"train annealing": 1}


def test_one_file_can_be_the_target(fresh):
    assert fresh.computed(MODEL) == {"split": 1, "cut_patches": 1, "train annealing": 1}
    user_files = [fresh / "results/demo" / name for name in ("models/best-3bpp-seed0.npz", "work/compression/notes")]
    for path in user_files:
        path.touch()
    other_model = MODEL.replace("3bpp", "1.5bpp")
    assert fresh.computed(other_model) == {"train annealing": 1}
    content = (fresh / MODEL).read_bytes()
    fresh.run(other_model, "--config", "methods={annealing: {temperature: 9}}")
    assert not (fresh / MODEL).exists() and (fresh / MODEL.replace("demo", "demo.previous")).read_bytes() == content
    assert all(path.exists() for path in user_files)


def test_profile_of_user_wins_over_default_profile(fresh):
    (fresh / "server").mkdir()
    (fresh / "server/config.yaml").write_text("cores: 7\nquiet: rules")
    assert "Provided cores: 7" in (output := fresh.run("store", "--profile", "server"))
    assert "Host: " in output  # which the default profile's `quiet` would hide


def test_module_uses_its_config_and_ignores_that_of_its_parent(fresh, tmp_path):
    fresh.folder.rename(tmp_path / "upstream")
    config = read_yaml(tmp_path / "upstream/tiny.yaml") | {"label": "imported"}
    module = f'module study:\n    snakefile: "upstream/Snakefile"\n    config: {config}\n'
    (tmp_path / "Snakefile").write_text(f"{module}\nuse rule * from study as study_*\n")
    (tmp_path / "config.yaml").write_text("samples: [a, b]")
    fresh.folder, fresh.config = tmp_path, ["--cores", "1"]
    assert "annealab: budget demo" in fresh.run("results/imported/work/compression/patches/patches.npz")
    assert {job.rule for job in fresh.jobs()} >= {"study_train", "study_write_report"}
    (tmp_path / "Snakefile").write_text(f'{module}    prefix: "sub"\n\nuse rule * from study\n')
    assert "a module cannot have a prefix" in fresh.run(fails=True)


def test_a_results_folder_never_mixes_two_configs(project, built):
    folder, short = (
        project / "results/demo",
        "claims={verdicts: [4], methods: {annealing: {iterations: 9}, genetic: {iterations: 4}, genetic-soft: null}}",
    )
    both = ("--config", short, "methods={genetic: {iterations: 2}}")
    project.run("compression", "claims", *both)
    assert [row["number"] for row in read_csv(folder / "verdicts.csv")] == ["4"]
    (folder / "figures/mine.png").write_text("the user's own")
    old = [row["mse"] for row in read_csv(folder / "compression.csv") if row["method"] == "annealing"]

    output = project.run(
        "compression",
        "--config",
        short,
        "methods={genetic: {iterations: 2}, annealing-fast: null, annealing: {weight_width: 3}}",
    )
    new = [row["mse"] for row in read_csv(folder / "compression.csv") if row["method"] == "annealing"]
    report = (folder / "report.html").read_text()
    assert f">{float(new[0]):.1f}<" in report
    assert f">{float(old[0]):.1f}<" not in report
    assert not [
        *folder.rglob("*annealing-fast*"),
        *folder.glob("**/claims*.*"),
    ]
    assert not (folder / "verdicts.csv").exists()
    assert '<td class="short">methods.annealing.weight_width</td>' in report
    assert (folder / "figures/mine.png").exists()
    assert (project / "results/demo.previous/models/annealing-fast-3bpp-seed0.npz").exists()
    assert output.rstrip().count("The report is results/demo/report.html") == 1

    command = [sys.executable, "-m", "annealab", "compare", "demo.previous", "demo"]
    lines = [line.split() for line in subprocess.check_output(command, cwd=project.folder, text=True).splitlines()]
    assert ["results/demo.previous", "holds", "compression,", "claims"] in lines
    assert [line[-1] for line in lines if line[:1] == ["methods.annealing.weight_width"]] == ["3.0"]
    assert ["annealing", "3", "0", old[0], new[0], f"{float(new[0]) / float(old[0]) - 1:+.1%}"] in lines
    assert not any(line[:1] == ["genetic"] for line in lines)


def test_tuning_starts_from_the_guesses_and_reports_each_winner(project):
    project.run("tune", "--config", "tuning={trials: 3, claims: {annealing: null}, table: {annealing-fast: null}}")
    trials = read_csv(project / "results/demo/data/tuning/trials.csv")
    assert [(row["bpp"], row["trial"]) for row in trials] == [(b, t) for b in ("3", "1.5", "0.75") for t in "012"]
    assert [row["weight_width"] for row in trials[:2]] == ["0.5", "1"]
    best = min(trials[:3], key=lambda row: float(row["validation_mse"]))
    assert len({row["validation_mse"] for row in trials[:3]}) == 3
    winners = {row["Setting"]: row["Winner"] for row in read_csv(project / "results/demo/tables/tuning-winners.csv")}
    assert winners["weight_width"].split(" / ")[0] == best["weight_width"]
    assert 'id="tuning"' in (project / "results/demo/report.html").read_text()
