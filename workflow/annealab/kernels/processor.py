"""What the processor that numba compiles for can do."""

from llvmlite import binding
from numba import config

from annealab.kernels.numba_internals import codegen

_BYTE_DOT = """
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %left = sext <16 x i8> %a to <16 x i32>
  %right = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %left, %right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


def has_sdot(triple: str, name: str, features: str) -> bool:
    """Whether LLVM may use Arm's sdot there. The features need not list it, since a processor's name implies it."""
    machine = binding.Target.from_triple(triple).create_target_machine(name, features)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(_BYTE_DOT))


_name = binding.get_host_cpu_name() if config.CPU_NAME is None else config.CPU_NAME
_features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
binding.initialize_native_target()
binding.initialize_native_asmprinter()

FEATURES = set(_features.split(","))
LANES = 16 if "+avx512bw" in FEATURES else 8  # 32-bit values in a vector
# Dot products of bytes, on x86 and on Arm.
VNNI = ("+avx512vnni" if LANES == 16 else "+avxvnni") in FEATURES
SDOT = has_sdot(binding.get_process_triple(), _name, _features)
