# Snakemake lays this profile over the user's --profile, so each default applies only where that sets nothing.
__use_yte__: true
__definitions__:
  - from snakemake.cli import get_argument_parser
  - |
    def get_defaults():
        arguments = get_argument_parser().parse_known_args()[0]
        profiles = [name for name in arguments.profile or () if name != "none"]
        given = get_argument_parser(profiles).parse_known_args()[0] if profiles else arguments
        # Runs with one label wait for a lock of the system's, which a kill cannot leave behind.
        defaults = {"nolock": True, "rerun-incomplete": True, "scheduler": "greedy", "quiet": ["host"]}
        if given.executor in (None, "local", "dryrun", "touch"):
            defaults["cores"] = given.jobs or "all"
            # All but source-cache, which would lie in the home directory. That may be read-only.
            defaults["shared-fs-usage"] = "input-output persistence software-deployment software-deployment-cache sources storage-local-copies".split()
        names = {key: key.replace("-", "_") for key in defaults}
        return {key: defaults[key] for key, name in names.items() if getattr(given, name) == getattr(arguments, name)}
?for key, value in get_defaults().items():
  ?key: ?value
