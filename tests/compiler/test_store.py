"""Stored code is found again, and only ever for the kernel that it was made from."""

import errno
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from numba import typeof
from numba.core import event

from fasttree.kernels.compiler import dispatcher, store
from fasttree.kernels.compiler.keys import toolchain_key
from fasttree.kernels.compiler.levels import LEVELS, levels_of, settings
from tests.compiler.tiny import call, compilations, double, square

pytestmark = pytest.mark.usefixtures("cache")


def entries(folder, kernel="*"):
    return sorted(folder.glob(f"*/{kernel}-*.bin"))


def test_each_signature_is_compiled_once(cache):
    with compilations() as compiled:
        results = [call(double, number) for number in (3, 4, 0.25, 1.5)]
    assert results == [6, 8, 0.5, 3.0]
    assert compiled == ["double", "double"]
    assert len(entries(cache)) == 2


DAMAGE = {
    "empty": lambda data, other: b"",
    "truncated": lambda data, other: data[: len(data) // 2],
    "zeros": lambda data, other: data[:200] + bytes(len(data) - 400) + data[-200:],
    "one bit": lambda data, other: data[:300] + bytes([data[300] ^ 1]) + data[301:],
    "another kernel's": lambda data, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(cache, damage):
    call(double, 1), call(square, 1)
    path, other = entries(cache)
    path.write_bytes(DAMAGE[damage](path.read_bytes(), other.read_bytes()))
    with compilations() as compiled:
        assert [call(double, 5), call(double, 6)] == [10, 12]
    assert compiled == ["double"]


def test_a_full_disk_fails_no_call_and_leaves_nothing(cache, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert call(double, 4) == 8
    assert list(cache.glob("*/*")) == []


def test_the_users_cache_serves_where_the_package_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "package").touch()  # no folder can be made in a file, even by root
    monkeypatch.setattr(settings, "CACHE_DIR", "")
    monkeypatch.setattr(store, "_KERNELS", tmp_path / "package")
    monkeypatch.setattr(store, "user_cache_dir", lambda *_: tmp_path / "user")
    with compilations() as compiled:
        assert [call(double, 1), call(double, 2)] == [2, 4]
    assert compiled == ["double"]
    assert len(entries(tmp_path / "user")) == 1


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_entries_go_once_they_are_long_unused(cache):
    call(double, 1)
    (used,) = entries(cache)
    idle, draft, recent = cache / "old/a-1.bin", cache / "old/.fasttree-1", cache / "new/a-2.bin"
    for path in (idle, draft, recent):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"of another version")
    for path in (used, idle, draft):
        age(path, 2 * store.MAX_IDLE_SECONDS)
    age(recent, store.MAX_IDLE_SECONDS / 2)
    call(double, 1), call(square, 1)
    assert [path.exists() for path in (used, recent, idle.parent)] == [True, True, False]


def test_the_least_recently_used_go_from_a_full_cache(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 250)
    (cache / "some").mkdir(parents=True)
    for name, seconds in (("a-1", 20), ("b-1", 30), ("c-1", 10)):
        (cache / f"some/{name}.bin").write_bytes(bytes(100))
        age(cache / f"some/{name}.bin", seconds)
    store.evict(cache)
    assert [path.stem for path in entries(cache)] == ["a-1", "c-1"]


class Forward:
    class Pair(NamedTuple):
        first: int
        second: int


class Backward:
    class Pair(NamedTuple):
        second: int
        first: int


def first_of(pair):
    return pair.first


def test_classes_of_one_name_are_told_apart():
    forward, backward = Forward.Pair(1, 2), Backward.Pair(1, 2)
    assert str(typeof(forward)) == str(typeof(backward))
    assert [call(first_of, forward), call(first_of, backward)] == [1, 2]


def test_a_closure_is_not_stored(cache):
    def multiplier(factor):
        return lambda number: number * factor

    assert [call(multiplier(factor), 5) for factor in (2, 3)] == [10, 15]
    assert entries(cache) == []


STRIDED = np.arange(10)[::2]


def look_up(index):
    return STRIDED[index]


def test_code_that_holds_an_address_is_refused(cache):
    with pytest.raises(TypeError, match="look_up uses a global by its address"):
        call(look_up, 1)
    assert entries(cache) == []


@pytest.mark.parametrize("stage", ["nopython_type_inference", "native_lowering"])
def test_ctrl_c_stops_a_compilation_that_can_then_be_repeated(cache, stage):
    class Presser(event.Listener):
        def on_start(self, own):
            if own.data["name"].startswith(stage):
                try:
                    signal.raise_signal(signal.SIGINT)
                except KeyboardInterrupt:  # as a finaliser or a callback from LLVM would
                    return

        def on_end(self, own):
            pass

    with pytest.raises(KeyboardInterrupt), event.install_listener("numba:run_pass", Presser()):
        call(double, 1)
    assert entries(cache) == []
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert call(double, 2) == 4


def test_threads_can_compile():
    with ThreadPoolExecutor(4) as pool, compilations() as compiled:
        assert list(pool.map(lambda number: call(square, number), range(4))) == [0, 1, 4, 9]
    assert compiled == ["square"]


@pytest.mark.parametrize(("place", "n_notes"), [("terminal", 1), ("notebook", 1), ("log", 0)])
def test_a_person_is_told_once(monkeypatch, capsys, place, n_notes):
    dispatcher._announce.cache_clear()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    call(double, 1), call(square, 1)
    assert capsys.readouterr().err.count("`fasttree warmup`") == n_notes
    dispatcher._announce.cache_clear()
    call(double, 1)
    assert capsys.readouterr().err == ""


V2 = "+cx16,+popcnt,+sahf,+sse3,+sse4.1,+sse4.2,+ssse3"
V3 = f"{V2},+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
V4 = f"{V3},+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl"


@pytest.mark.parametrize(
    ("architecture", "features", "best"),
    [
        ("x86_64", "", "x86-64"),
        ("x86_64", V2, "x86-64-v2"),
        ("x86_64", V3, "x86-64-v3"),
        ("x86_64", V4, "x86-64-v4"),
        ("x86_64", V4.replace("+avx512bw", "-avx512bw"), "x86-64-v3"),
        ("x86_64", V4.replace("+fma", "-fma"), "x86-64-v2"),
        ("aarch64", "+neon,+sve", "aarch64"),
    ],
)
def test_a_level_needs_every_one_of_its_features(architecture, features, best):
    assert levels_of(architecture, features)[0] == LEVELS[best]


@pytest.mark.parametrize(
    ("shipped", "chosen"),
    [("", "v3"), ("v2", "v2"), ("v2 v3 v4", "v3"), ("v4", "v3")],
)
def test_the_best_shipped_level_that_runs_is_taken(tmp_path, monkeypatch, shipped, chosen):
    monkeypatch.setattr(store, "SHIPPED", tmp_path)
    monkeypatch.setattr(store, "usable_levels", lambda: levels_of("x86_64", V3))
    for name in shipped.split():
        (tmp_path / toolchain_key(LEVELS[f"x86-64-{name}"])).mkdir()
    assert store.running_level.__wrapped__().name == f"x86-64-{chosen}"
