"""The processor levels that machine code is made for.

Code is made for a level, not for one model of processor, so that it can move between machines.
"""

from typing import Any, NamedTuple

from llvmlite import binding as llvm
from numba.core import config
from numba.core.codegen import get_host_cpu_features

settings: Any = config  # numba fills this module from the environment as it is imported


class Level(NamedTuple):
    name: str
    architecture: str
    cpu: str  # in LLVM's words, as are the features
    features: str = ""


ARCHITECTURE = llvm.get_process_triple().partition("-")[0].replace("arm64", "aarch64")

LEVELS = {
    level.name: level
    for level in (
        Level("x86-64", "x86_64", "x86-64"),
        Level("x86-64-v2", "x86_64", "x86-64-v2"),
        Level("x86-64-v3", "x86_64", "x86-64-v3"),
        # LLVM would keep loops to 256 bits here, which makes shallow trees 8% slower on Zen 5.
        Level("x86-64-v4", "x86_64", "x86-64-v4", "-prefer-256-bit"),
        Level("aarch64", "aarch64", "generic"),
    )
}

# What each level of the x86-64 psABI adds to the one before it.
_X86_ADDITIONS = {
    "x86-64-v2": "cx16 popcnt sahf sse3 sse4.1 sse4.2 ssse3",
    "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
    "x86-64-v4": "avx512bw avx512cd avx512dq avx512f avx512vl",
}


def levels_of(architecture: str, features: str) -> list[Level]:
    """The levels that a processor with features such as "+avx,-avx2" runs, best first."""
    if architecture != "x86_64":
        return [Level(architecture, architecture, "generic")]
    present, levels = set(features.split(",")), [LEVELS["x86-64"]]
    for name, additions in _X86_ADDITIONS.items():
        if not present.issuperset(f"+{feature}" for feature in additions.split()):
            break
        levels.insert(0, LEVELS[name])
    return levels


def usable_levels() -> list[Level]:
    """This machine's levels, best first, or only the processor that NUMBA_CPU_NAME names."""
    name, features = settings.CPU_NAME, settings.CPU_FEATURES
    if name is None:
        return levels_of(ARCHITECTURE, get_host_cpu_features() if features is None else features)
    if name in LEVELS and not features:
        return [LEVELS[name]]
    return [Level(name, ARCHITECTURE, name, features or "")]
