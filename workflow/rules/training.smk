# What the rules `train`, `train_long` and `share_gpu` ask about a run.

from annealab.kernels.devices import GPU_CODE

TRAIN = "train"  # the folder in the store of both rules, so that a run that both want is made once


def trainer_code(stage, method, part):
    on_gpu = COMPRESSION.device(part) == "cuda"
    return code_of(f"{STAGES}.{stage}", method.traits.module, *[GPU_CODE] * on_gpu)


def get_marker_input(method, recipe):
    """Return the input that restarts the job with this recipe when something that the user's code read changes."""
    return {"marker": LAB.update_dependency_marker(recipe)} if method.is_user_defined else {}


def get_tuning_marker_input(wildcards):
    recipe = rules.search_settings.output.recipe.format(**wildcards)
    return get_marker_input(COMPRESSION.tuned[wildcards.runs, wildcards.method].method, recipe)


def effort(part, method, bpp):
    """A guess at a run's seconds, for the estimate of the time left."""
    cost = method.traits.microseconds("cpu", LAB.config.compression.split.train)
    return round(method.settings[bpp]["iterations"] * cost * len(COMPRESSION.positions(part)) / 1e6)


def tuning_effort(wildcards):
    method, keys, trials = COMPRESSION.tuned[wildcards.runs, wildcards.method]
    return trials * sum(effort("tuning", method, bpp) for bpp in BPPS if keys[bpp])


class Training:
    """The runs of one part. Each method takes the wildcards of a run, or the run itself."""

    def __init__(self, part, rule):
        self.part, self.rule = part, rule

    def _method(self, wildcards):
        return COMPRESSION.method(self.part, run_of(wildcards))

    def _shares_gpu(self, wildcards):
        """A time limit would count the wait for the GPU, and so would the clock of a user's file."""
        method = self._method(wildcards)
        timed = method.is_user_defined or any(values["time_limit"] for values in method.settings.values())
        return COMPRESSION.device(self.part) == "cuda" and not timed

    def _data(self, run):
        """The patches, and for an upper layer the network beneath it."""
        data = {"patches": f"{WORK}/{self.part}/patches/patches.npz"}
        if run.bpp in BENEATH:
            (data["lower"],) = for_runs(getattr(rules, self.rule).output.model, [run.beneath()])
        return data

    def inputs(self, wildcards):
        shared = {"shared": f"{WORK}/{self.part}/share_gpu/{wildcards.method}/done"}
        (recipe,) = for_runs(getattr(rules, self.rule).output.recipe, [run_of(wildcards)])
        marker = get_marker_input(self._method(wildcards), recipe)
        return self._data(run_of(wildcards)) | marker | (shared if self._shares_gpu(wildcards) else {})

    def code(self, wildcards):
        return trainer_code("train:train", self._method(wildcards), self.part)

    def settings(self, wildcards):
        return COMPRESSION.training(self.part, run_of(wildcards))

    def priority(self, wildcards):
        """A user's file starts first, so that its faults show at once. Then the slowest, lest it be left alone at the end."""
        return 2 if self._method(wildcards).is_user_defined else int(wildcards.method == "genetic")

    def gpus(self, wildcards):
        return int(COMPRESSION.device(self.part) == "cuda" and not self._shares_gpu(wildcards))

    def effort(self, wildcards):
        return 0 if self._shares_gpu(wildcards) else effort(self.part, self._method(wildcards), bpp_of(wildcards))

    def together(self, method):
        """For each of a method's runs: its stage, name, params and inputs, and what it needs of the earlier ones."""
        runs = [run for run in COMPRESSION.runs(self.part) if run.method == method]
        runs = [run for run in runs if not COMPRESSION.is_recorded(self.part, run)]
        runs.sort(key=lambda run: run.bpp in BENEATH)
        for run in runs:
            inputs, needs = self._data(run), {}
            if run.bpp in BENEATH and run.beneath() in runs:
                needs["lower"] = (runs.index(run.beneath()), "model.npz")
                del inputs["lower"]
            yield TRAIN, run._asdict(), {"code": self.code(run), "settings": self.settings(run)}, inputs, needs


TABLE, LONG = Training("compression", "train"), Training("claims", "train_long")


def shared_runs(wildcards):
    return list((LONG if wildcards.part == "claims" else TABLE).together(wildcards.method))
