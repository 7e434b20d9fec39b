"""A score modifier as a generated `function(values, tile, inputs)`, for attention's kernels.

It returns the new scores, and their derivative by the old ones.
"""

from collections.abc import Callable

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.scalar.derivatives import Derivative, Dual
from hipdnn_py.ir.sizes import Ratio, Size
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention.score_tensors import ScoreView, load_scores
from hipdnn_triton.codegen.writer import Hook, Value, Writer
from hipdnn_triton.runtime.arguments import scalar_argument

_AXES = ("batch", "head", "queries", "keys")


def score_hook(
    chain: Chain | None, problem: Attention, score_view: Callable[[TensorSpec], ScoreView]
) -> Hook:
    if chain is None:
        return Hook()
    writer = Writer(coarse=problem.q.torch_type.itemsize <= 2)

    def load(tensor: TensorSpec) -> Value | float:
        if tensor.constant is not None and not isinstance(tensor.constant, Size | Ratio):
            return tensor.constant  # As a literal, which the compiler folds.
        if tensor.is_pass_by_value:
            return writer.emit(writer.add_input(scalar_argument(tensor)))
        return writer.emit(f"load_scores({writer.add_input(score_view(tensor))}, tile)")

    loaded = [load(read.tensor) for read in chain.reads]
    arguments = [Dual(writer.emit("values"), Derivative(writer.cast(1.0, DataType.FLOAT)))]
    # A chain that states its own gradient is linear in the incoming one, so 1 gives the derivative.
    arguments += [Dual(1.0)] * (chain.argument_count - 1)
    values = writer.write_chain(
        chain, arguments, loaded, lambda axis: writer.emit(f"tile.{_AXES[axis]}")
    )

    result, *stated = (values[position] for position in chain.results)
    scores = writer.cast(result.primal, DataType.FLOAT)
    if stated:
        derivative = stated[0].primal
    else:
        derivative = result.derivative.with_zeros(writer) if result.derivative else 0.0
    derivative = writer.cast(derivative, DataType.FLOAT)
    results = [writer.emit(f"tl.broadcast({scores}, values)[0]"), derivative]
    return writer.hook("values, tile, inputs", results, load_scores=load_scores)
