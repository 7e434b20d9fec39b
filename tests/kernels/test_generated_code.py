"""Generated code lives as long as a graph or a compiled kernel needs it, and no longer."""

import gc
import linecache
import weakref

import pytest
import torch

from hipdnn_py import DataType, Graph
from tests.support.memory import DEVICE

pytest.importorskip("triton")


def function_that_adds(number):
    from hipdnn_triton.codegen.writer import Writer

    writer = Writer(coarse=False)
    return writer.hook("x", [writer.cast(writer.emit("x") + number, DataType.FLOAT)]).function.value


def test_equal_source_gives_the_same_function():
    assert function_that_adds(1) is function_that_adds(1) is not function_that_adds(2)


def test_nothing_stays_of_a_function_that_is_dropped():
    function = function_that_adds(3)
    plain, file_name = weakref.ref(function.fn), function.fn.__code__.co_filename
    del function
    gc.collect()
    gc.collect()  # The first only has Triton's tables let go.
    assert plain() is None
    assert file_name not in linecache.cache


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU keeps the latest compiled kernels")
def test_nothing_stays_of_graphs_that_ran(triton_tier):
    def count_after_running(slopes):
        for slope in slopes:
            graph, x = Graph(io_data_type=torch.float32), torch.tensor([-1.0], device=DEVICE)
            y = graph.leaky_relu(source := graph.tensor_like(x), slope).set_output(True)
            triton_tier.build(graph)
            assert graph.execute({source: x})[y].item() == -slope
        del graph, y, source
        gc.collect()
        gc.collect()
        functions = (one for one in gc.get_objects() if type(one) is type(function_that_adds))
        return sum(function.__name__.startswith("pointwise_") for function in functions)

    assert count_after_running([1]) == count_after_running(range(2, 9))


@pytest.mark.parametrize("dtype", [torch.int32, torch.int8], ids=str)
def test_negated_integers_in_nested_extremes(triton_tier, dtype):
    x, y, z = torch.randint(-100, 100, (3, 4096), dtype=dtype, device=DEVICE)
    graph = Graph(io_data_type=dtype)
    a, b, c = map(graph.tensor_like, (x, y, z))
    expected = {
        graph.max(graph.max(a, graph.neg(b)), c): x.maximum(-y).maximum(z),
        graph.min(graph.min(b, graph.neg(c)), a): y.minimum(-z).minimum(x),
        graph.max(graph.abs(a), graph.abs(c)): x.abs().maximum(z.abs()),
    }
    for result in expected:
        result.set_output(True)
    triton_tier.build(graph)
    found = graph.execute({a: x, b: y, c: z})
    assert all(torch.equal(found[result], values) for result, values in expected.items())
