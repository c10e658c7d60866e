"""Compile every kernel ahead of use. `fasttree warmup` calls this, and building a wheel runs it.

Most of compiling is Python, which threads cannot share, so the work goes to processes. A few
long-lived ones are best, since each lowers an inner function only once for all its kernels.
"""

import signal
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from tqdm import tqdm

from fasttree.kernels.catalog import signatures
from fasttree.kernels.compiler import store
from fasttree.kernels.compiler.dispatcher import compiling
from fasttree.kernels.compiler.levels import ARCHITECTURE, LEVELS, Level, settings, usable_levels
from fasttree.kernels.compiler.machine_code import emit, lower
from fasttree.threads import count_threads

_MAX_PROCESSES = 4  # each takes several hundred megabytes


def precompile(levels: list[Level], destination: Path | None = None) -> int:
    """Compile what is not stored yet, and return the number of signatures that needed it.

    The code goes to the cache or, if there is a `destination`, there. That folder also gets a copy
    of the code that was stored already.
    """
    if settings.DISABLE_JIT:
        raise ValueError("Nothing can be compiled while NUMBA_DISABLE_JIT is set. Unset it.")
    folders = [destination] if destination else store.cache_folders()
    missing: dict[int, list[Level]] = {}
    for index, (kernel, signature) in enumerate(signatures()):
        for level in levels:
            name = store.entry_name(kernel, signature, level)
            code = store.read(name, [*folders, store.SHIPPED, *store.cache_folders()])
            if code is None:
                missing.setdefault(index, []).append(level)
            elif destination:
                store.write(name, code, folders)
    if missing:
        _compile_in_parallel(missing, folders)
    return len(missing)


def _compile_in_parallel(missing: dict[int, list[Level]], folders: list[Path]) -> None:
    pool = ProcessPoolExecutor(
        min(count_threads(None), _MAX_PROCESSES),
        get_context("spawn"),
        initializer=signal.signal,  # Ctrl-C ends the workers at once, and without a traceback
        initargs=(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        tasks = [pool.submit(_compile, index, own, folders) for index, own in missing.items()]
        for task in tqdm(as_completed(tasks), "Compiling", len(tasks), leave=False, disable=None):
            task.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _compile(index: int, levels: list[Level], folders: list[Path]) -> None:
    kernel, signature = signatures()[index]
    with compiling(kernel, signature):
        lowered = lower(kernel, signature)
        for level in levels:
            store.write(store.entry_name(kernel, signature, level), emit(lowered, level), folders)


def main() -> None:
    names = [name for name, level in LEVELS.items() if level.architecture == ARCHITECTURE]
    parser = ArgumentParser(description="Compile every kernel into a folder, for a wheel.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", choices=names, action="append", help="default: this machine's")
    options = parser.parse_args()
    levels = [LEVELS[name] for name in options.level or ()] or usable_levels()[:1]
    precompile(levels, options.folder)


if __name__ == "__main__":
    main()
