"""A Hopper GPU that records its launches and runs none. Its buffers are the CPU's.

Triton's own launcher runs on it unchanged, and so is the oracle for that of saved plans.
Making one changes the process for good, which must have no real GPU.
"""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile
from ctypes import CFUNCTYPE, POINTER, c_int, c_long, c_uint, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import driver as nvidia

from hipdnn_py import Target
from hipdnn_py.common import torch_internals
from hipdnn_py.cudnn import plans

STREAM = 0x5700000000
TARGET = Target(torch.device("cpu"), "sm_90", 132, 227 * 2**10)

_PARAMETER = re.compile(
    r"^\s*\.param (?:\.align \d+ )?\.[a-z](\d+) .*_param_\d+(?:\[(\d+)\])?", re.M
)
_OnLoad = CFUNCTYPE(c_void_p, c_void_p)
_OnLaunch = CFUNCTYPE(c_long, c_void_p, POINTER(c_uint), c_void_p, c_int, POINTER(c_void_p))


class Launch(NamedTuple):
    kernel: str  # Its name and its hash.
    grid_block_shared: list[int]
    parameters: list[bytes]
    stream: int | None = None
    starts_early: bool = False


class FakeGpu:
    def __init__(self):
        self.launches, self._kernels = [], [None]
        self._folder = tempfile.TemporaryDirectory()
        self.library = _built_library(Path(self._folder.name))
        self._callbacks = {"on_load": _OnLoad(self._load), "on_launch": _OnLaunch(self._launch)}
        for name, callback in self._callbacks.items():
            c_void_p.in_dll(self.library, name).value = ctypes.cast(callback, c_void_p).value
        # Only some releases of Triton clear a bit of the descriptors for drivers up to 13.1.
        clears_the_bit = "13010" in Path(nvidia.__file__).with_suffix(".c").read_text()
        c_int.in_dll(self.library, "driver_version").value = 13010 if clears_the_bit else 13020
        self._stand_in_for_pytorch()
        self._stand_in_for_triton()

    def launches_of(self, function, *arguments):
        first = len(self.launches)
        function(*arguments)
        return self.launches[first:]

    def launches_in(self, cuda_graph):
        numbers = (self.library.launch_of_node(cuda_graph, at) for at in range(100))
        return [self.launches[number] for number in numbers if number >= 0]

    def _stand_in_for_pytorch(self):
        Target.is_gpu = property(lambda target: target.device.type == "cpu")
        plans.find_target = lambda device: TARGET
        torch.cuda.device = lambda device: contextlib.nullcontext()
        torch.cuda.current_device = torch_internals.current_gpu = lambda: None
        torch.cuda.set_device = lambda device: self.library.cuCtxSetCurrent(c_void_p(1))
        torch_internals.current_stream_address = lambda gpu: STREAM

    def _stand_in_for_triton(self):
        os.environ["TRITON_LIBCUDA_PATH"] = self._folder.name
        driver = SimpleNamespace(
            utils=nvidia.CudaUtils(),
            launcher_cls=nvidia.CudaLauncher,
            get_current_device=lambda: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
        )
        triton.runtime.driver.set_active(driver)
        usual_compile = triton.compile

        def compile_and_note(*arguments, **options):
            self._kernels.append(kernel := usual_compile(*arguments, **options))
            return kernel

        triton.compile = compile_and_note

    def _load(self, image):
        for number, kernel in enumerate(self._kernels[1:], 1):
            # The header has the offsets, so only an image that is as long is read to the end.
            code = kernel.kernel
            if all(ctypes.string_at(image, size) == code[:size] for size in (64, len(code))):
                return number
        return None

    def _launch(self, number, numbers, stream, starts_early, parameters):
        kernel = self._kernels[number]
        found = _PARAMETER.findall(kernel.asm["ptx"])
        sizes = [int(bits) // 8 * int(count or 1) for bits, count in found]
        values = [ctypes.string_at(parameters[at], size) for at, size in enumerate(sizes)]
        name = f"{kernel.name} {kernel.hash}"
        self.launches.append(Launch(name, numbers[:7], values, stream, bool(starts_early)))
        return len(self.launches) - 1


def _built_library(folder):
    library, source = folder / "libcuda.so.1", Path(__file__).with_name("fake_driver.c")
    options = "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f"-I{nvidia.include_dirs[0]}"
    subprocess.run(["cc", *options, source, "-o", library], check=True)
    sys.setdlopenflags(os.RTLD_LAZY)  # Triton's module names functions that it never calls here.
    return ctypes.CDLL(str(library))
