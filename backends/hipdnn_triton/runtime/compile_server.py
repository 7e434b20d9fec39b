"""A second process that compiles the kernels of a large build, each in a fork of its own.

The compiler's first stage is in Python, so our own threads can run it for only one kernel at a
time. The server only fills Triton's cache on disk. If it fails in any way, we miss that cache and
compile the kernel ourselves.

It is a new program, since a fork of ours would inherit the user's threads and CUDA context.
"""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from typing import NoReturn

from hipdnn_triton.runtime import fingerprints, quick_start
from hipdnn_triton.runtime.jobs import Job

_IDLE_SECONDS = 20  # Then it ends, and gives its memory back.
_SIGN = b"."  # Each message is only this. What it means follows from its place.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as server; server.serve()"
# A fork is safe only in a process that has one thread.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}


class CompileServer:
    """Our end of it. Each job has a connection of its own, which the control socket hands over."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._control: socket.socket | None = None

    def start(self) -> None:
        """It returns at once, and the server is ready a few seconds later."""
        with self._lock, contextlib.suppress(OSError):
            if self._control is not None:
                return
            control, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=os.environ | _ONE_THREAD,
                )
            self._control = control
            threading.Thread(target=self._close_after, args=[process, control], daemon=True).start()

    def _close_after(self, process: subprocess.Popen[bytes], control: socket.socket) -> None:
        if process.wait() == 0:  # One that has failed is not started again.
            with self._lock, control:
                self._control = None

    def is_ready(self) -> bool:
        """The server sends one sign when it is, which we leave unread."""
        with self._lock, contextlib.suppress(OSError):
            flags = socket.MSG_PEEK | socket.MSG_DONTWAIT
            return self._control is not None and self._control.recv(1, flags) == _SIGN
        return False

    def compile(self, job: Job) -> None:
        """Returns once the server is done with it, or has failed."""
        with contextlib.suppress(Exception):  # A plug-in's kernel may not even be picklable.
            request = pickle.dumps((dict(os.environ), job.pickled()))
            ours, theirs = socket.socketpair()
            with ours:
                with self._lock, theirs:
                    assert self._control
                    socket.send_fds(self._control, [_SIGN], [theirs.fileno()])
                ours.sendall(request)
                ours.recv(1)


def serve() -> None:
    """Until it is idle, or the process that started it has ended."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps each fork.
    threading.current_thread().name = quick_start.COMPILER_THREAD
    fingerprints.of_triton()
    control = socket.socket(fileno=int(sys.argv[1]))
    control.settimeout(_IDLE_SECONDS)
    with contextlib.suppress(OSError):
        control.send(_SIGN)
        while descriptors := socket.recv_fds(control, len(_SIGN), maxfds=1)[1]:
            with socket.socket(fileno=descriptors[0]) as connection:
                _start_job(connection, control)


def _start_job(connection: socket.socket, control: socket.socket) -> None:
    with contextlib.suppress(Exception), connection.makefile("rb") as request:
        environment, pickled_job = pickle.load(request)
        # Done before the fork, these imports and hashes serve every later job too.
        job = pickle.loads(pickled_job)
        job.kernel.cache_key  # noqa: B018
        if os.fork() == 0:
            control.close()
            _run_job(job, environment)


def _run_job(job: Job, environment: dict[str, str]) -> NoReturn:
    """Its end closes the job's connection, which tells the caller to go on."""
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Triton needs its assembler's exit status.
        os.environ.clear()
        os.environ.update(environment)
        job.compile(job.source())
    finally:
        os._exit(0)
