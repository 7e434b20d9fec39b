"""New processes, which import the same code as this one."""

import concurrent.futures
import multiprocessing
import os
import subprocess
import sys

import torch


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


def process_pool(size):
    """Its processes have this one's environment. With no GPU they share one import of PyTorch."""
    # These imports may start CUDA, which a forked process then cannot use.
    context = multiprocessing.get_context("spawn" if torch.cuda.is_available() else "forkserver")
    context.set_forkserver_preload(["torch._dynamo", "torch.distributed.tensor"])
    return concurrent.futures.ProcessPoolExecutor(
        size, context, initializer=_adopt, initargs=(dict(os.environ),)
    )


def _adopt(environment):
    os.environ.clear()
    os.environ.update(environment)
