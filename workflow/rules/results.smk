for part in LAB.parts.values():
    if part.figures:

        rule:
            name:
                f"plot_{part.name}"
            input:
                numbers=in_results(part.number_files()),
            output:
                pictures=report(
                    in_results(part.figure_files("png")), caption="../report/figure.rst", category=part.name
                ),
                others=in_results(part.figure_files("pdf") + part.figure_files("json")),
                recipe=f"{WORK}/{part.name}/plot/recipe.json",
            log:
                f"{WORK}/{part.name}/plot/log.txt",
            benchmark:
                f"{WORK}/{part.name}/plot/benchmark.tsv"
            localrule: True
            conda:
                ENVIRONMENT
            params:
                part=part.name,
                code=code_of("annealab.reporting.figures:plot", part.drawing),
                settings={"drawing": part.drawing},
            script:
                STAGE


# A part's settings, files and jobs. It marks the part as whole.
rule describe:
    input:
        lambda wildcards: in_results(LAB.parts[wildcards.part].files()),
    output:
        provenance=f"{OUT}/data/{{part}}/provenance.json",
    log:
        f"{WORK}/{{part}}/describe/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.folder:write_provenance",
        label=LAB.label,
        part="{part}",
        settings=lambda wildcards: LAB.parts[wildcards.part].settings,
        changes=lambda wildcards: LAB.changes,
        files=lambda wildcards: LAB.parts[wildcards.part].files(),
        work=lambda wildcards: LAB.parts[wildcards.part].work,
    script:
        ACTION


rule write_report:
    input:
        provenance_of(*LAB.config.parts),
    output:
        report=report(f"{OUT}/report.html", caption="../report/report.rst", category="Report"),
        timings=f"{OUT}/timings.csv",
        verdicts=f"{OUT}/verdicts.csv" if {"claims", "schedules"} & set(LAB.config.parts) else [],
    log:
        f"{WORK}/actions/write_report/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.report:write_overview",
        label=LAB.label,
    script:
        ACTION
