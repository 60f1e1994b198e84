"""Where the Snakefile and the shipped config are: in the checkout, or beside the installed package."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1] if PACKAGE.parent.name == "workflow" else PACKAGE.with_name("annealab_workflow")
