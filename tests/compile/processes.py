"""A process of its own for compiling, since the one that runs the tests may be interpreting."""

import concurrent.futures
import contextlib
import multiprocessing
import os
from unittest import mock


@contextlib.contextmanager
def compiling_process():
    """Gives a function that calls another one there."""
    with mock.patch.dict(os.environ, TRITON_INTERPRET="0"):
        pool = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        pool.submit(int).result()
    with pool:
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()
