"""The progress bar of builds and of tuning."""

import contextlib
import os
import pty
import select
import sys

import pytest
import torch

from hipdnn_py import Graph
from hipdnn_py.dispatch import deferring, progress
from hipdnn_py.dispatch.dispatcher import Dispatcher
from hipdnn_reference.engine import ReferenceEngine


@pytest.fixture
def terminal(monkeypatch):
    """Gives a context in which stderr is a terminal, and a function that reads from it."""
    screen, device = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")

    @contextlib.contextmanager
    def attached():
        usual = os.dup(2)
        os.dup2(device, 2)
        try:
            with contextlib.redirect_stderr(sys.__stderr__):
                yield
        finally:
            os.dup2(usual, 2)
            os.close(usual)

    def read(patience):
        is_ready = select.select([screen], [], [], patience)[0]
        return os.read(screen, 2**16).decode(errors="replace") if is_ready else ""

    yield attached, read
    os.close(screen)
    os.close(device)


def one_node():
    graph = Graph(io_data_type=torch.float32)
    graph.relu(graph.tensor([2]), name="[bold]\x1b[2J{x}").set_output(True)
    return graph


def test_a_long_build_shows_a_bar_and_ends_it_on_failure(terminal, monkeypatch):
    attached, read = terminal
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", 0)

    def build_until_the_bar_shows(dispatcher, problem):
        shown = ""
        while r"compiling '[bold]\x1b[2J{x}'" not in shown:
            more = read(patience=60)
            assert more and len(shown) < 10**5
            shown += more
        raise KeyboardInterrupt

    monkeypatch.setattr(Dispatcher, "build", build_until_the_bar_shows)
    with attached(), pytest.raises(KeyboardInterrupt):
        one_node().build("cpu")
    ending = ""
    while "\x1b[?25h" not in ending:  # The cursor is shown again.
        more = read(patience=60)
        assert more
        ending += more


def test_a_short_build_shows_nothing(terminal, monkeypatch):
    attached, read = terminal
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", 3600)
    with attached():
        one_node().build("cpu")
    assert read(patience=0) == ""


def test_with_no_terminal_nothing_is_started(monkeypatch, capfd):
    monkeypatch.setattr(progress.threading, "Thread", None)
    one_node().build("cpu")
    assert capfd.readouterr() == ("", "")


def test_deferred_steps_all_start_before_any_is_waited_for(monkeypatch):
    rounds, build = [], ReferenceEngine.build

    def slowly(*arguments):
        rounds.append("start" if deferring.ATTEMPT.get() else "wait")
        if rounds[-1] == "start":
            raise deferring.Deferred
        return build(*arguments)

    monkeypatch.setattr(ReferenceEngine, "build", slowly)
    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([3])
    y = graph.neg(graph.exp(x)).set_output(True)
    graph.build("cpu", "reference")
    assert rounds == ["start", "start", "wait", "wait"]
    assert graph.execute({x: torch.zeros(3)})[y].tolist() == [-1] * 3
