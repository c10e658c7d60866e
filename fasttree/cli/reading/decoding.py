"""Turn a text file, compressed or not and in any encoding, into one that DuckDB reads."""

from __future__ import annotations

import bz2
import codecs
import gzip
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from fasttree.cli.output.console import some

# Only these are tried: given every encoding, the detector mistakes Windows-1252 for 1250, and GBK
# for Big5.
_LIKELY = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252", "gb18030": "GBK"}
_BLOCK = 1 << 20


def unpack(path: Path, name: str, folder: Path) -> tuple[Path, str]:
    """A plain file with the contents of one that may be compressed, and the name of those."""
    inner, _, suffix = name.rpartition(".")
    openers: dict[str, Callable[[Path], Any]] = {
        "gz": gzip.open,
        "bz2": bz2.open,
        "xz": lzma.open,
        "zst": _open_zstandard,
        "zip": _open_only_member,
    }
    if suffix.lower() not in openers:
        return path, name
    plain = folder / "unpacked"
    with plain.open("wb") as target:
        try:
            with openers[suffix.lower()](path) as source:
                shutil.copyfileobj(source, target, _BLOCK)
                inner = source.name if isinstance(source, zipfile.ZipExtFile) else inner
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise ValueError(f"can't unpack {name}: {error}") from None
    return plain, inner


def decode(
    path: Path, name: str, encoding: str | None, skip: int, folder: Path
) -> tuple[Path, str]:
    """A UTF-8 file with one kind of line end, and the name of the original's encoding.

    That is the file itself if it will do, else a copy in `folder` without the first `skip` lines.
    """
    sample, line_ends = _survey(path)
    if encoding is None:
        with suppress(UnicodeDecodeError):  # the detector takes some valid UTF-8 for GBK
            sample.decode("utf-8")
            encoding = "utf_8"
    if encoding is None:
        best = from_bytes(sample, cp_isolation=list(_LIKELY), threshold=1.0).best()
        if best is None:
            raise ValueError(f"{name} is not text in a usual encoding. Name it with --encoding.")
        encoding = best.encoding
    shown = _LIKELY.get(encoding, encoding)
    if codecs.lookup(encoding).name == "utf-8" and len(line_ends) <= 1 and not skip:
        return path, shown
    copy = folder / "decoded"
    try:
        copy_text(path, encoding, copy, skip=skip)
    except UnicodeError:
        raise ValueError(f"{name} is not {shown}. Name its encoding with --encoding.") from None
    return copy, shown


def copy_text(path: Path, encoding: str, copy: Path, *, skip: int = 0, ending: str = "") -> None:
    """Copy as UTF-8 with one kind of line end. Skipped lines stay as blanks, for line numbers."""
    with (
        path.open(encoding=encoding) as source,
        copy.open("w", encoding="utf-8", newline="\n") as target,
    ):
        target.writelines("\n" for _ in islice(source, min(skip, sys.maxsize)))
        shutil.copyfileobj(source, target, _BLOCK)
        target.write(ending)


def _survey(path: Path) -> tuple[bytes, set[bytes]]:
    """Lines that show the encoding, and the kinds of line end."""
    sample, line_ends = b"", set()
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            sample = sample or _evidence(block)
            if b"\r" in block:
                line_ends |= {b"\r\n"} if b"\r\n" in block else set()
                block = block.replace(b"\r\n", b"")
            line_ends |= {end for end in (b"\r", b"\n") if end in block}
    return sample, line_ends


def _evidence(block: bytes) -> bytes:
    """The part of a block that shows its encoding. The detector would miss it among ASCII lines."""
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return block[:2]
    lines = [] if block.isascii() else block.splitlines()
    return b"\n".join([line for line in lines if not line.isascii()][:500])


def _open_zstandard(path: Path) -> Any:
    import pyarrow

    return pyarrow.input_stream(path, compression="zstd")


def _open_only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [n for n in archive.namelist() if n[-1:] != "/" and not n.startswith("__MACOSX/")]
        if len(members) != 1:
            held = some(members)
            raise ValueError(f"the archive holds [{held}]. Unpack the table that you mean.")
        return archive.open(members[0])
