"""A loaded plan launches what Triton's own launcher would, to the byte. No GPU is needed."""

import pytest
import torch

from tests.support import families, sized_models
from tests.support.processes import python
from tests.support.sweeps import in_sweeps

pytest.importorskip("triton")
pytestmark = [
    pytest.mark.compile,
    pytest.mark.skipif(torch.cuda.is_available(), reason="the real driver has the fake one's name"),
]

from tests.compile import saved_plans  # noqa: E402


@pytest.mark.parametrize(
    "declare",
    [
        pytest.param(saved_plans.decode, marks=pytest.mark.oldest_triton),
        pytest.param(families.matmuls, marks=pytest.mark.oldest_triton),
        saved_plans.host_scalars,
        saved_plans.ragged,
        *(in_sweeps(one) for one in families.FAMILIES if one is not families.matmuls),
    ],
)
def test_a_loaded_plan_makes_the_same_launches(compiler, declare):
    compiler(saved_plans.check_family, declare)


@pytest.mark.parametrize(
    "declare",
    [
        sized_models.linear,
        sized_models.size_as_a_number,
        *map(in_sweeps, (sized_models.decode, sized_models.norms, sized_models.transformer_block)),
    ],
)
def test_it_serves_every_size_in_its_ranges(compiler, declare):
    compiler(saved_plans.check_sizes, declare, 600, [600, 1, 2, 63, 64, 65, 129, 257, 20, 513])


@pytest.mark.parametrize(
    "check",
    [
        saved_plans.check_a_size_that_was_not_saved,
        saved_plans.check_fewer_sms,
        saved_plans.check_other_passes,
        saved_plans.check_deviceless_build,
        saved_plans.check_cuda_graphs,
    ],
)
def test_on_the_fake_gpu(compiler, check):
    compiler(check)


@pytest.mark.parametrize("arch", ["sm_90", in_sweeps("gfx942")])
def test_another_process_loads_it_without_triton(compiler, tmp_path, arch):
    identifiers = compiler(saved_plans.save_for, arch, tmp_path / "decode.plan")
    program = (
        "import sys; sys.modules['triton'] = None; import hipdnn_py; "
        "graph = hipdnn_py.Graph.load_plan(sys.argv[1], target=sys.argv[2]); "
        "print(*(key.identifier for key in graph.kernels))"
    )
    result = python("-W", "error::RuntimeWarning", "-c", program, tmp_path / "decode.plan", arch)
    assert result.stdout.split() == identifiers, result.stderr
