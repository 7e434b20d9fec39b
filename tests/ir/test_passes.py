"""Each pass, by the text of the IR that it leaves."""

import textwrap

import attrs
import pytest
import torch

from hipdnn_py import DataType, Graph, ReductionMode
from hipdnn_py.ir.text import as_text
from hipdnn_py.ir.verifier import MalformedIr, verify
from hipdnn_py.passes.autocast import autocast
from hipdnn_py.passes.simplify import merge_common_subexpressions, remove_dead_code


def lowered(declare, *dims):
    graph = Graph(io_data_type=torch.float32)
    inputs = [graph.tensor(one, name=name) for one, name in zip(dims, "xw", strict=False)]
    declare(graph, *inputs).set_output(True).set_name("y")
    return graph._current().function


def assert_text(function, expected):
    assert as_text(verify(function)) == textwrap.dedent(expected).strip()


def test_ops_lower_to_primitives():
    def mean_of_a_product(graph, x, w):
        product = graph.matmul(x, graph.transpose(w, [1, 0]))
        return graph.reduction(product, mode=ReductionMode.AVG).set_dim([4, 1])

    expected = """
        %0: fp32[2, 8] = input 'w'
        %1: fp32[8, 2] strides [1, 8] = permute[1, 0](%0)
        %2: fp32[4, 8] = input 'x'
        %3: fp32[4, 2] = dot(%2, %1)
        %4: fp32[4, 2] = copy(%3)
        %5: fp32[4, 2] = copy(%4)
        %6: fp32[4, 1] = reduce_add(%5)
        %7: fp32[4, 1] = div(%6, 2.0) -> output 'y'
    """
    assert_text(lowered(mean_of_a_product, [4, 8], [2, 8]), expected)


def test_dead_code_is_removed():
    def declare(graph, x):
        graph.exp(graph.sin(x))
        return graph.neg(x)

    expected = """
        %0: fp32[4] = input 'x'
        %1: fp32[4] = neg(%0) -> output 'y'
    """
    assert_text(remove_dead_code(lowered(declare, [4])), expected)


def test_a_repeated_subexpression_is_computed_once():
    def declare(graph, x):
        return graph.add(graph.exp(graph.mul(x, 2.0)), graph.exp(graph.mul(x, 2.0)))

    expected = """
        %0: fp32[4] = input 'x'
        %1: fp32[4] = mul(%0, 2.0)
        %2: fp32[4] = exp(%1)
        %3: fp32[4] = add(%2, %2) -> output 'y'
    """
    assert_text(merge_common_subexpressions(lowered(declare, [4])), expected)


@pytest.mark.parametrize(
    "pair",
    [
        lambda g, x: (g.mul(x, 0.0), g.mul(x, -0.0)),
        lambda g, x: (g.exp(x), g.exp(x).set_data_type(torch.bfloat16)),
        lambda g, x: (g.leaky_relu(x, 0.1), g.leaky_relu(x, 0.2)),
        lambda g, x: (g.exp(x).set_output(True), g.exp(x).set_output(True)),
    ],
    ids=["signs of zero", "types", "options", "outputs"],
)
def test_what_only_looks_alike_is_kept(pair):
    function = lowered(lambda graph, x: graph.add(*pair(graph, x)), [4])
    assert as_text(merge_common_subexpressions(function)) == as_text(function)


def test_autocast_narrows_a_product_and_its_result():
    function = lowered(lambda graph, x, w: graph.relu(graph.matmul(x, w)), [4, 8], [8, 2])
    expected = """
        %0: fp32[4, 8] = input 'x'
        %1: bf16[4, 8] = copy(%0)
        %2: fp32[8, 2] = input 'w'
        %3: bf16[8, 2] = copy(%2)
        %4: fp32[4, 2] = dot(%1, %3)
        %5: fp32[4, 2] = copy(%4)
        %6: fp32[4, 2] = relu(%5) -> output 'y'
    """
    assert_text(autocast(function, DataType.BFLOAT16), expected)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda first, second: [second, first], "nothing has defined"),
        (lambda first, second: [first, first, second], "a second time"),
        (lambda first, second: [first, with_dims(second, (2,))], "unlike the function's"),
    ],
)
def test_the_verifier_finds_malformed_ir(spoil, fault):
    function = lowered(lambda graph, x: graph.exp(graph.neg(x)), [4])
    with pytest.raises(MalformedIr, match=fault):
        verify(function.with_operations(spoil(*function.operations)))


def with_dims(operation, dims):
    (result,) = operation.outputs
    return operation.with_values({result.uid: attrs.evolve(result, dims=dims)})


def test_explain_shows_the_ir():
    graph = Graph(io_data_type=torch.bfloat16)
    graph.gelu(graph.tensor([4], name="x")).set_output(True).set_name("y")
    graph.build("cpu")
    assert graph.explain(ir=True).endswith("%1: bf16[4] = gelu(%0) -> output 'y'")
    assert "%" not in graph.explain()


def test_a_constant_is_not_taken_for_the_tensor_with_a_negative_uid():
    def declare(graph, x):
        return graph.reduction(graph.neg(x).set_uid(-1), mode=ReductionMode.AVG, axis=0)

    graph = Graph(io_data_type=torch.float32)
    x = graph.tensor([2])
    (dx,) = graph.gradients(declare(graph, x), x)
    dx.set_output(True)
    graph.build("cpu")
    assert graph.execute({x: torch.ones(2)})[dx].tolist() == [-0.5, -0.5]
