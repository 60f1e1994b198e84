# Everything that `parts` lists, and the report.
rule report:
    input:
        rules.write_report.output,
    localrule: True


# Everything that `parts` lists.
rule figures:
    input:
        provenance_of(*LAB.config.parts),
    localrule: True


# The paper's table.
rule compression:
    input:
        provenance_of("compression"),
    localrule: True


# The recorded runs, replayed on the CPU.
rule audit:
    input:
        provenance_of("audit"),
    localrule: True


# Long runs, and the verdicts on them.
rule claims:
    input:
        provenance_of("claims"),
    localrule: True


# The learning-rate study.
rule schedules:
    input:
        provenance_of("schedules"),
    localrule: True


# The trials that chose the settings in config.yaml.
rule tune:
    input:
        provenance_of("tuning"),
    localrule: True


# The published searches' lower layers, saved as recordings.
rule record:
    input:
        recordings_to_make,
    localrule: True


# At the paper budget, the fresh runs must repeat the shipped recordings.
rule repeat_recordings:
    input:
        for_runs(rules.pack.output.recording, RECORDABLE_RUNS),
    output:
        done=temp(touch(f"{WORK}/actions/repeat_recordings/done")),
    log:
        f"{WORK}/actions/repeat_recordings/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.compression.fresh_runs:compare_with_shipped",
        paths=lambda wildcards, input: list(input),
    script:
        ACTION


# Everything and the audit, compared with results/reference/<label>/.
rule check:
    input:
        rules.write_report.output,
        provenance_of(*LAB.checked_parts()),
        rules.repeat_recordings.output if LAB.config.budget == "paper" and "audit" in LAB.checked_parts() else [],
    log:
        f"{WORK}/actions/check/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.check:check",
        label=LAB.label,
        checks={name: list(map(asdict, LAB.parts[name].expectations)) for name in LAB.checked_parts()},
    script:
        ACTION


# Make results/<label>/, as it stands, the reference.
rule accept:
    log:
        f"{WORK}/actions/accept/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.report:accept",
        label=LAB.label,
    script:
        ACTION


# The reference's figures, from its numbers alone.
rule redraw:
    log:
        f"{WORK}/actions/redraw/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.report:redraw",
        label=LAB.label,
        drawings={name: part.drawing for name, part in LAB.parts.items()},
    script:
        ACTION


# What the store holds.
rule store:
    log:
        f"{WORK}/actions/store/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.upkeep:list_store",
        overrides=OVERRIDES,
        config_files=lambda wildcards: CONFIG_FILES,
    script:
        ACTION


# Remove from the store what nothing needs.
rule prune:
    log:
        f"{WORK}/actions/prune/log.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        action="annealab.studies.upkeep:prune_store",
        overrides=OVERRIDES,
        config_files=lambda wildcards: CONFIG_FILES,
    script:
        ACTION
