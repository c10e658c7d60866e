"""Machine code on disk: shipped in the package, or cached after compiling.

An entry is the file <folder>/<toolchain key>/<kernel key>.bin. It starts with a checksum of its
own name and of the rest, so a damaged or misplaced entry reads as a missing one. An entry is only
ever replaced whole, by one that does the same, so processes share a folder without locks.
"""

import hashlib
import os
import pickle
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.misc.appdirs import user_cache_dir

from fasttree.kernels.compiler.keys import kernel_key, toolchain_key
from fasttree.kernels.compiler.levels import Level, settings, usable_levels
from fasttree.kernels.compiler.machine_code import MachineCode
from fasttree.storage.atomic import write_atomically

_KERNELS = Path(__file__).parents[1]
SHIPPED = _KERNELS / "shipped"

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_DAY = 24 * 60 * 60
MAX_IDLE_SECONDS = 30 * _DAY
MAX_BYTES = 256 * 2**20


@cache
def running_level() -> Level:
    """The best level that is shipped for this machine, or else the best that it runs.

    A process keeps to one level, since kernels call each other and levels pass vectors differently.
    """
    levels = usable_levels()
    return next((own for own in levels if os.path.isdir(SHIPPED / toolchain_key(own))), levels[0])


def cache_folders() -> list[Path]:
    """Where compiled code is kept. All are read, and the first that can be is written."""
    if settings.CACHE_DIR:
        return [Path(settings.CACHE_DIR, "fasttree")]
    return [_KERNELS / "__pycache__" / "compiled", Path(user_cache_dir("fasttree", False))]


def entry_name(kernel: Any, signature: tuple[Any, ...], level: Level) -> str:
    return f"{toolchain_key(level)}/{kernel_key(kernel.py_func, signature)}.bin"


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def read(name: str, folders: list[Path]) -> MachineCode | None:
    """The first sound entry of this name."""
    for folder in folders:
        path = folder / name
        try:
            data = path.read_bytes()
        except OSError:
            continue
        checksum, content = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
        if checksum == _checksum(name, content):
            if folder != SHIPPED:
                with suppress(OSError):
                    os.utime(path)  # `evict` goes by the time of last use
            return MachineCode(*pickle.loads(content))
    return None


def write(name: str, code: MachineCode, folders: list[Path]) -> None:
    """Write to the first folder that allows it, or raise the last one's error."""
    content = pickle.dumps(tuple(code))
    for folder in folders:
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, _checksum(name, content) + content)
        except OSError:
            if folder == folders[-1]:
                raise
        else:
            evict(folder)
            return


def evict(folder: Path) -> None:
    """Remove entries that nothing has used for long, and the least recent beyond a total size.

    Other versions of fasttree may share the folder, so an unknown name is no reason to remove one.
    """
    files = []
    for path in (*folder.glob("*/*.bin"), *folder.glob("*/.fasttree-*")):  # with abandoned drafts
        with suppress(OSError):  # another process may be doing the same
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total, oldest = 0, time.time() - MAX_IDLE_SECONDS
    for used, size, path in sorted(files, reverse=True):
        total += size
        if used < oldest or total > MAX_BYTES:
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()  # which fails unless it is now empty
