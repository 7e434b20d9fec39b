"""What `test_build_cache.py` runs in a process that has the fake GPU."""

import contextlib
import os
from unittest import mock

import attrs
import torch
from torch import nn

import hipdnn_py.pytorch  # noqa: F401 (It registers the backend.)
from hipdnn_py import get_registry
from hipdnn_py.common import torch_internals
from hipdnn_py.errors import ErrorCode, HipdnnError
from hipdnn_py.pytorch.compiler import region, settings, support
from tests.compile.fake_gpu import TARGET
from tests.compile.saved_plans import gpu


@contextlib.contextmanager
def _compiling_into(folder):
    """Gives the mock that counts the regions that are built."""
    gpu()
    with (
        mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=str(folder)),
        mock.patch.object(settings, "find_target", return_value=TARGET),
        mock.patch.object(region, "build_region", side_effect=region.build_region) as building,
    ):
        yield building


def _in_a_new_process(function, *inputs, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="hipdnn", **options)(*inputs)


def _allocating_from(arena):
    """So that two runs have the same addresses."""
    starts = iter(range(0, arena.numel(), 2**16))

    def allocate(dims, strides, dtype):
        return arena[next(starts) :].view(dtype).as_strided(dims, strides).detach()

    return mock.patch.object(torch_internals, "allocator_for", return_value=lambda: allocate)


def check_the_same_launches(folder):
    layer = nn.Linear(64, 128, dtype=torch.bfloat16)
    x, seed = torch.empty(32, 64, dtype=torch.bfloat16), torch.empty(32, 128, dtype=torch.bfloat16)
    counter, arena = torch.zeros(3), torch.empty(2**21, dtype=torch.uint8)

    def forward(x, counter):
        counter += 1.5
        return layer(x).relu()

    def step():
        with _allocating_from(arena):
            torch.autograd.grad(_in_a_new_process(forward, x, counter), layer.weight, seed)

    with _compiling_into(folder) as building:
        expected = gpu().launches_of(step)
        assert building.call_count == 2 and len(expected) >= 3
        with mock.patch.object(support.Support, "objections_in", side_effect=AssertionError):
            assert gpu().launches_of(step) == expected
        assert building.call_count == 2


def _double(x):
    return x * 2


@contextlib.contextmanager
def _deterministic():
    torch.use_deterministic_algorithms(True)
    yield
    torch.use_deterministic_algorithms(False)


def check_what_the_key_covers(folder):
    x, registry = torch.empty(260), get_registry("triton")
    other_gpu = mock.patch.object(
        settings, "find_target", return_value=attrs.evolve(TARGET, sm_count=114)
    )
    with _compiling_into(folder) as building:

        def builds(function=_double, x=x[:256], **options):
            before = building.call_count
            _in_a_new_process(function, x, **options)
            return building.call_count > before

        assert builds() and not builds()
        assert builds(lambda x: x * 3)
        assert builds(x=x[:128])
        assert builds(x=x[1:257])  # It is less aligned.
        assert builds(options={"tier": "portable"})
        assert builds(dynamic=True) and builds(dynamic=True)
        for change in (
            other_gpu,
            mock.patch.dict(os.environ, TRITON_DISABLE_LINE_INFO="yes"),
            _deterministic(),
            torch.compiler.config.patch(force_disable_caches=True),
        ):
            with change:
                assert builds()
        registry.register(plugin := attrs.evolve(registry.engines[0], name="plugin"))
        assert builds() and builds()
        registry.unregister(plugin)
        assert not builds()


def check_damaged_entries(folder):
    def flipped(data):
        middle = len(data) // 2
        return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]

    with _compiling_into(folder) as building:
        _in_a_new_process(_double, torch.empty(256))
        for count, damaged in enumerate((flipped, lambda data: data[:-9], lambda _: b""), 2):
            for path in folder.glob("hipdnn/*/*"):
                path.write_bytes(damaged(path.read_bytes()))
            for _ in range(2):
                _in_a_new_process(_double, torch.empty(256))
                assert building.call_count == count


def check_a_folder_that_cannot_be_written(folder):
    (folder / "hipdnn").touch()
    with _compiling_into(folder):
        assert len(gpu().launches_of(_in_a_new_process, _double, torch.empty(256))) == 1


def check_a_substitute_is_not_kept(folder):
    x = torch.empty(160, 160, dtype=torch.bfloat16)
    failure = HipdnnError(ErrorCode.GRAPH_EXECUTION_PLAN_CREATION_FAILED, "the disk is full")
    planner = "hipdnn_triton.matmul.hopper.planner.HopperMatmulPlanner"

    def kernel():
        return gpu().launches_of(_in_a_new_process, lambda x: x @ x, x)[0].kernel

    with _compiling_into(folder):
        with mock.patch(f"{planner}.step", side_effect=failure):
            assert "portable" in kernel()
        assert "hopper" in kernel()
