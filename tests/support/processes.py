"""Runs Python in a new process, which imports the same code as this one."""

import os
import subprocess
import sys


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )
