"""Launching on a GPU: from new threads, under profilers' hooks, and beside NCCL."""

import concurrent.futures
import json

import pytest
import torch

import hipdnn_py as hipdnn
from tests.support.memory import randn

triton = pytest.importorskip("triton")
pytestmark = pytest.mark.gpu


def product():
    """A function that runs a matmul with more tiles than any GPU has SMs, and checks it."""
    a, b = (torch.randint(-3, 4, (4096, 64), device="cuda").bfloat16() for _ in range(2))
    expected, found = a @ b.T, randn(4096, 4096)
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    pack = {graph.tensor_like(buffer): buffer for buffer in (a, b.T)}
    pack[graph.matmul(*pack).set_output(True)] = found
    graph.build()

    def run():
        graph.execute(pack)
        assert torch.equal(found, expected)
        found.zero_()

    return run


@pytest.fixture(params=["a function", "a chain"])
def set_hook(request, monkeypatch):
    def set_hook(function):
        hook = function
        if request.param == "a chain":
            hook = triton.knobs.HookChain()
            hook.add(function)
        monkeypatch.setattr(triton.knobs.runtime, "launch_enter_hook", hook)

    return set_hook


def in_a_new_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


def test_a_first_launch_from_a_new_thread():
    in_a_new_thread(product())


def test_a_hook_set_before_the_build_sees_the_launch(set_hook):
    names = []
    set_hook(lambda launch: names.append(launch.get()["name"]))
    in_a_new_thread(product())
    assert len(names) == 1 and names[0].startswith("matmul")


def test_a_hook_set_after_a_run_sees_the_next(set_hook):
    run, launches = product(), []
    run()
    set_hook(launches.append)
    run()
    assert len(launches) == 1


def test_persistent_kernels_leave_pytorchs_carve_out_free(tmp_path):
    if torch.cuda.get_device_capability() != (9, 0):
        pytest.skip("only Hopper's kernels are persistent")
    run = product()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        try:
            for reserved in (None, 20, None):
                torch._C._set_sm_carveout_experimental(reserved)
                run()
        finally:
            torch._C._set_sm_carveout_experimental(None)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    launches = sorted((e for e in events if e["name"] == "matmul_hopper"), key=lambda e: e["ts"])
    sm_count = torch.cuda.get_device_properties().multi_processor_count
    grids = [launch["args"]["grid"][0] for launch in launches]
    assert grids == [sm_count, sm_count - 20, sm_count]
