"""Random scripts under our module: beside float64, and beside NVIDIA's module where it is there."""

import inspect
import json
import re

import pytest

import hipdnn_py.cudnn as ours
from tests.cudnn.attention_scripts import script_for

AGREEING_GRAPHS, TRIES, KINDS = 512, 20, 8
H100 = {
    **{"deviceVer": 900, "multiProcessorCount": 132, "warpSize": 32, "deviceName": "H100"},
    **{"maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448},
    **{"reservedSharedMemoryPerBlock": 1024, "maxRegistersPerSM": 65536, "regsPerBlock": 65536},
    **{"maxCtasPerSM": 32, "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048},
    **{"maxBlockSize": [1024, 1024, 64], "maxGridSize": [2**31 - 1, 65535, 65535]},
    **{"totalGlobalMem": 80 * 2**30, "l2CacheSize": 50 * 2**20, "driverVer": 12080},
    **{"smClockRateKHz": 1980000, "memClockRateKHz": 2619000, "supportCoopLaunch": 1},
    **{"pciDeviceId": 0, "cudaDeviceId": 0, "isTccDriver": 0},
}


@pytest.fixture(scope="module")
def nvidia():
    return pytest.importorskip("cudnn")


@pytest.fixture
def nvidia_1_23(nvidia):
    """Later versions differ as the porting guide says, and hide their signatures."""
    if not nvidia.__version__.startswith("1.23"):
        pytest.skip("needs version 1.23 of NVIDIA's module")
    return nvidia


def check(seed):
    script = script_for(ours, seed)
    results = script.run()
    script.assert_close(results, script.expected())
    return results


@pytest.mark.sweep(4)
@pytest.mark.parametrize("first", range(0, 240, 24))
def test_on_the_default_backend(first):
    for seed in range(first, first + 24):
        check(seed)


@pytest.mark.sweep(8)
@pytest.mark.parametrize("backend", ["triton"], indirect=True)
@pytest.mark.parametrize("seed", range(240, 256))
def test_on_triton(backend, seed):
    check(seed)


@pytest.mark.sweep(32)
@pytest.mark.gpu
@pytest.mark.parametrize("number", range(AGREEING_GRAPHS))
def test_nvidia_agrees(nvidia, number):
    """Ours runs every script. The first that NVIDIA's runs rightly too is compared."""
    for seed in range(number, TRIES * AGREEING_GRAPHS, AGREEING_GRAPHS):
        results, theirs = check(seed), script_for(nvidia, seed)
        try:
            found = theirs.run()
        except nvidia.cudnnGraphNotSupportedError:
            continue
        try:
            theirs.assert_close(found, theirs.expected())
        except AssertionError:
            if theirs.may_trip_nvidia:
                continue
            raise
        if theirs.is_repeatable:
            theirs.tolerance *= 2  # Each may be off by one.
            return theirs.assert_close(results, found)
    pytest.fail("NVIDIA's module refused every try")


@pytest.mark.parametrize("kind", range(KINDS))
def test_nvidia_infers_the_same(nvidia_1_23, kind):
    """Its frontend validates with no GPU."""
    nvidia = nvidia_1_23
    device = {
        "device_property": nvidia.create_device_properties(json.dumps(H100)),
        "sm_version": 90,
    }
    accepted = 0
    for seed in range(kind, AGREEING_GRAPHS, KINDS):
        scripts = script_for(ours, seed), script_for(nvidia, seed, **device)
        scripts[0].graph.validate()
        try:
            scripts[1].graph.validate()
        except nvidia.cudnnGraphNotSupportedError:
            continue
        accepted += 1
        first, second = ([(t.get_dim(), t.get_stride()) for _, t, _ in s.inferred] for s in scripts)
        assert first == second, seed
    assert accepted > AGREEING_GRAPHS // KINDS // 2


def test_nvidia_has_no_name_that_we_lack(nvidia_1_23):
    nvidia = nvidia_1_23
    for kind in ("pygraph", "tensor"):
        theirs = {name for name in dir(getattr(nvidia, kind)) if name[0] != "_"}
        assert theirs <= set(dir(getattr(ours, kind)))
    for name in nvidia.symbols_to_import:
        members = getattr(getattr(nvidia, name), "__members__", {})
        found = getattr(getattr(ours, name), "__members__", {})
        assert all(int(found[key]) == int(value) for key, value in members.items())


def test_nvidia_has_our_parameters_in_our_order(nvidia_1_23):
    nvidia = nvidia_1_23
    compared = 0
    for name, method in inspect.getmembers(ours.pygraph, inspect.isfunction):
        parameters = inspect.signature(method).parameters.values()
        first_line = (getattr(nvidia.pygraph, name, None).__doc__ or "").partition("\n")[0]
        theirs = re.findall(r"[(,] ?(\w+): ", first_line)
        is_open = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
        if theirs and "arg0" not in theirs and not is_open:
            assert [parameter.name for parameter in parameters][: len(theirs)] == theirs, name
            compared += 1
    assert compared > 70
