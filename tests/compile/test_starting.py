"""The parts that make a first build quick."""

import gc
import inspect
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from hipdnn_py.common.garbage import uncollected
from hipdnn_triton.runtime import fingerprints, quick_start
from hipdnn_triton.runtime.turns import Turns


def test_another_triton_has_another_fingerprint(tmp_path):
    library, source = tmp_path / "_C" / "libtriton.so", tmp_path / "compiler" / "compiler.py"
    library.parent.mkdir()
    source.parent.mkdir()
    middle, found = bytes(3 * 2**20), []
    for start, more, end, text in [
        (b"a", b"", b"z", "one"),
        (b"a", b"", b"z", "one"),
        (b"b", b"", b"z", "one"),
        (b"a", b"\0", b"z", "one"),
        (b"a", b"", b"y", "one"),
        (b"a", b"", b"z", "two"),
    ]:
        library.write_bytes(start + middle + more + end)
        source.write_text(text)
        found.append(fingerprints.of_triton_in(tmp_path))
    assert found[0] == found[1]
    assert len(set(found)) == 5


def test_each_function_of_the_backend_has_its_whole_source():
    for path in Path(quick_start.__file__).parents[1].rglob("*.py"):
        for code in compile(path.read_text(), str(path), "exec").co_consts:
            is_function = inspect.iscode(code) and code.co_flags & inspect.CO_NEWLOCALS
            if is_function and code.co_name.isidentifier():
                function = SimpleNamespace(__code__=code, __name__="", __qualname__="")
                assert quick_start.source_lines(function) == inspect.getsourcelines(code), code


def test_the_highest_priority_has_the_next_turn():
    turns, order, threads = Turns(1), [], []

    def take(name, priority):
        with turns.one(priority):
            order.append(name)

    with turns.one(0):
        for arguments in {"low": 0, "first": 5, "high": 9, "second": 5}.items():
            threads.append(threading.Thread(target=take, args=arguments))
            threads[-1].start()
            while turns.waiting < len(threads):
                time.sleep(0.001)
    for thread in threads:
        thread.join()
    assert order == ["high", "first", "second", "low"]


def test_the_garbage_collector_is_left_as_it_was():
    with uncollected():
        with pytest.raises(ZeroDivisionError), uncollected():
            divmod(1, 0)
        assert not gc.isenabled()
    assert gc.isenabled()
