"""What `test_compile_server.py` runs in a process that compiles."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from unittest import mock

import triton

from hipdnn_triton.runtime import compile_server, compiler
from tests.compile.compiling import build_for, compiled_launches
from tests.support import families


@contextlib.contextmanager
def _with_a_server(program=compile_server._PROGRAM):
    """As on a machine with many cores. Gives the server and its process."""
    server, processes, start = compile_server.CompileServer(), [], subprocess.Popen

    def start_and_note(*arguments, **options):
        processes.append(start(*arguments, **options))
        return processes[0]

    with (
        mock.patch.object(compile_server, "_PROGRAM", program),
        mock.patch("subprocess.Popen", start_and_note),
    ):
        server.start()
    while processes[0].poll() is None and not server.is_ready():
        time.sleep(0.05)
    with mock.patch.multiple(compiler, _SERVER=server, _CORES=64):
        yield server, processes[0]
    processes[0].kill()


def _built(declare, cache):
    """The machine code of each kernel, and whether each came from the cache."""
    compiler._started.cache_clear()
    hits = []
    with mock.patch.dict(os.environ, TRITON_CACHE_DIR=str(cache), TRITON_DISABLE_LINE_INFO="1"):
        triton.knobs.compilation.listener = lambda *, cache_hit, **_: hits.append(cache_hit)
        graph = build_for("sm_90", families.Family(declare).graph)
        return [kernel.kernel for _, kernel in compiled_launches(graph)], set(hits)


def gated_layer(f, graph):
    x = f.normal(256, 64)
    return [graph.softmax(graph.gelu(x @ f.normal(64, 64)) * x, axis=-1)]


def one_op(f, graph):
    return [graph.sin(f.normal(99))]


def check_the_same_code(folder, declare):
    expected, hits = _built(declare, folder / "alone")
    assert hits == {False}
    with _with_a_server():
        assert _built(declare, folder / "served") == (expected, {True})


def check_a_server_that_cannot_start(folder):
    with _with_a_server("raise ImportError"):
        assert _built(one_op, folder)[1] == {False}


def check_a_server_that_is_killed_while_it_has_a_job(folder):
    with _with_a_server() as (_, process):
        process.send_signal(signal.SIGSTOP)
        send = compile_server.socket.send_fds
        with mock.patch("socket.send_fds", lambda *given: (send(*given), process.kill())):
            assert _built(one_op, folder)[1] == {False}


def check_the_server_ends_with_its_caller(folder):
    with _with_a_server() as (server, process):
        server._control.close()
        assert process.wait(60) == 0


def check_only_a_large_build_starts_it(folder):
    def many_ops(f, graph):
        names = "exp", "cos", "tanh", "abs", "erf"
        return [getattr(graph, name)(f.normal(90 + at)) for at, name in enumerate(names)]

    server = mock.Mock(**{"is_ready.return_value": False})
    with mock.patch.multiple(compiler, _SERVER=server, _CORES=64, _FREE_CORES=compiler.Turns(64)):
        _built(one_op, folder)
        assert not server.start.called
        # This stands for a kernel that is in the Python stage, until enough others wait.
        with contextlib.ExitStack() as first_kernel:
            first_kernel.enter_context(compiler._PYTHON_STAGE.one(0))
            server.start.side_effect = first_kernel.close
            (giving_up := threading.Timer(30, first_kernel.close)).start()
            _built(many_ops, folder)
            giving_up.cancel()
        assert server.start.called
