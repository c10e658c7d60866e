"""`fasttree warmup`: compile every kernel that is neither shipped nor cached."""

from argparse import Namespace
from time import perf_counter

from fasttree.cli.output.console import count, note
from fasttree.kernels.compiler.store import running_level
from fasttree.kernels.precompile import precompile


def run(options: Namespace) -> None:
    start, level = perf_counter(), running_level()
    if n_compiled := precompile([level]):
        note(f"Compiled {count(n_compiled, 'kernel')} in {perf_counter() - start:.0f} s.")
    note(f"Everything is compiled for {level.name}.")
