"""The `annealab` command. Each subcommand imports only what it needs, so that it starts quickly."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from annealab.bpp import BPPS
from annealab.errors import plain_errors
from annealab.project import ROOT

BENCHMARKS = (
    "trainers",
    "searches",
    "objective",
    "gradient",
    "convergence",
    "estimator",
    "metrics",
    "scaling",
    "waiting",
    "schedules",
    "codec",
)

ONLY_AVX2 = {  # each library reads its own when it is imported
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt",
    "NPY_ENABLE_CPU_FEATURES": "X86_V3",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annealab", description="Two studies on training neural networks, and a codec."
    )
    parser.add_argument("--version", action="version", version=metadata.version("annealab"))
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help="run the workflow in this folder; all arguments go to Snakemake")

    encode = commands.add_parser("encode", help="compress a picture")
    encode.add_argument("image", type=Path)
    encode.add_argument("file", type=Path)
    encode.add_argument("--bpp", type=float, choices=BPPS, help="bits a pixel (default: the model's, or 1.5)")
    decode = commands.add_parser("decode", help="restore a picture")
    decode.add_argument("file", type=Path)
    decode.add_argument("image", type=Path)
    decode.add_argument("--force", action="store_true", help="replace an existing image")
    codecs = commands.add_parser("compare-codecs", help="show the PSNR of annealab, JPEG and WebP at equal size")
    codecs.add_argument("folder", type=Path, help="of pictures")
    for command in (encode, decode, codecs):
        command.add_argument("--model", type=Path, help="a trained model, in place of the shipped ones")

    compare = commands.add_parser("compare", help="show how two results folders differ")
    compare.add_argument("labels", nargs=2, metavar="LABEL", help="a folder in results/, such as reference/laptop")

    bench = commands.add_parser("bench", help="measure speed beside the peers")
    bench.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    bench.add_argument("--only", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    bench.add_argument("--quick", action="store_true", help="tiny sizes: shows only that the cases run")
    bench.add_argument("--avx2", action="store_true", help="hold us and every peer to AVX2, as on most laptops")
    bench.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")
    bench.add_argument("--gpu-only", action="store_true", help="leave out the cases on the CPU")
    bench.add_argument("--data-mirror", metavar="FOLDER_OR_URL", help="take the data files from here")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:
        os.execv(
            sys.executable,
            [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), *words[1:]],
        )
    options = vars(_parser().parse_args(words))
    with plain_errors():
        match options.pop("command"):
            case "encode":
                from annealab.codec.commands import encode

                encode(**options)
            case "decode":
                from annealab.codec.commands import decode

                decode(**options)
            case "compare-codecs":
                from annealab.codec.peers import compare_codecs

                compare_codecs(**options)
            case "compare":
                from annealab.studies.compare import compare

                compare(**options)
            case "bench":
                os.environ.pop("OPENBLAS_CORETYPE", None)  # these could hold a peer to an old kernel
                os.environ.pop("OPENBLAS_L2_SIZE", None)
                if options.pop("avx2"):
                    from annealab.caches import cache_root

                    # PyTorch would take code from its cache that is wrong for these narrower vectors.
                    os.environ.update(ONLY_AVX2, TORCHINDUCTOR_CACHE_DIR=str(cache_root() / "torch-avx2"))
                from annealab.bench.command import bench

                bench(**options)
