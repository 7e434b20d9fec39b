"""The parts that make a first build quick."""

import gc
import threading
import time

import pytest

from hipdnn_py.common.garbage import uncollected
from hipdnn_triton.runtime.own_hash import state_of_files
from hipdnn_triton.runtime.turns import Turns


def test_any_change_to_tritons_files_gives_another_state(tmp_path):
    (library := tmp_path / "_C" / "libtriton.so").parent.mkdir()
    library.write_bytes(b"one")
    states = [state_of_files(tmp_path)]
    assert state_of_files(tmp_path) == states[0]
    time.sleep(0.02)  # The clock of a file system is coarse.
    library.write_bytes(b"two")
    states.append(state_of_files(tmp_path))
    library.with_name("other.py").touch()
    assert len({*states, state_of_files(tmp_path)}) == 3


def test_the_highest_priority_has_the_next_turn():
    turns, order, threads = Turns(1), [], []

    def take(name, priority):
        with turns.one(priority):
            order.append(name)

    with turns.one(0):
        for arguments in {"low": 0, "first": 5, "high": 9, "second": 5}.items():
            threads.append(threading.Thread(target=take, args=arguments))
            threads[-1].start()
            while len(turns._waiting) < len(threads):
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
