"""Score modifiers as generated functions, for attention's kernels."""

import functools
import operator
from collections.abc import Callable, Sequence

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.ir.attention import Attention
from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.scalar.derivatives import Derivative, Dual
from hipdnn_py.ir.sizes import Ratio, Size
from hipdnn_py.ir.values import TensorSpec
from hipdnn_triton.attention import score_tensors
from hipdnn_triton.attention.score_tensors import ScoreView, table_of
from hipdnn_triton.codegen.writer import Hook, Value, Writer
from hipdnn_triton.runtime.arguments import scalar_argument

ScoreViews = Callable[[TensorSpec], ScoreView]

_AXES = ("batch", "head", "queries", "keys")


def score_hook(chain: Chain | None, problem: Attention, score_view: ScoreViews) -> Hook:
    """A `function(values, tile, inputs)` that gives new scores, and their derivative by the old."""
    if chain is None:
        return Hook()
    modifier = _Modifier(chain, problem, score_view)
    writer, values = modifier.writer, modifier.values(by=0)
    result, *stated = (values[position] for position in chain.results)
    scores = writer.cast(result.primal, DataType.FLOAT)
    if modifier.integers_found:  # An integer cannot be NaN for a bad index, so the result is.
        are_found = functools.reduce(operator.and_, modifier.integers_found)
        scores = writer.where(are_found, scores, float("nan"))
    derivative = writer.cast(
        stated[0].primal if stated else modifier.derivative(result), DataType.FLOAT
    )
    results = [writer.emit(f"tl.broadcast({scores}, values)[0]"), derivative]
    return modifier.hook("values, tile, inputs", results)


def captured_gradient_hook(
    problem: Attention, gradients: Sequence[tuple[TensorSpec, TensorSpec]], score_view: ScoreViews
) -> Hook:
    """A `function(values, dlogits, tile, inputs)` that adds a tile's terms to these gradients."""
    chain = problem.score_mod
    if chain is None or not gradients:
        return Hook()
    modifier = _Modifier(chain, problem, score_view)
    writer, first_result = modifier.writer, chain.argument_count + len(chain.reads)
    for tensor, gradient in gradients:
        for position in chain.positions_of(tensor.uid):
            values = modifier.values(by=position)
            derivative = writer.cast(modifier.derivative(values[chain.results[0]]), DataType.FLOAT)
            if position < first_result:
                view = writer.add_input(score_view(gradient.with_rank(4)))
                places = f"score_pointers({view}, tile)"
            else:
                operands = chain.instructions[position - first_result].operands
                places = modifier.places_in(gradient, [values[at] for at in operands])
            writer.end_with(f"add_terms({places}, dlogits, {derivative})")
    return modifier.hook("values, dlogits, tile, inputs", [])


class _Modifier:
    """The writer writes each expression once, so several derivatives share the chain's values."""

    def __init__(self, chain: Chain, problem: Attention, score_view: ScoreViews) -> None:
        self.writer = Writer(coarse=problem.q.torch_type.itemsize <= 2)
        self.integers_found: list[Value] = []  # For each lookup of them, where its index is good.
        self._chain, self._score_view = chain, score_view
        self._loaded = [self._load(read.tensor) for read in chain.reads]
        self._table = functools.cache(lambda tensor: self.writer.add_input(table_of(tensor)))

    def _load(self, tensor: TensorSpec) -> Value | float:
        writer = self.writer
        if tensor.constant is not None and not isinstance(tensor.constant, Size | Ratio):
            return tensor.constant  # As a literal, which the compiler folds.
        if tensor.is_pass_by_value:
            return writer.emit(writer.add_input(scalar_argument(tensor)))
        return writer.emit(f"load_scores({writer.add_input(self._score_view(tensor))}, tile)")

    def values(self, by: int) -> list[Dual[str]]:
        """Every value of the chain, with its derivative by the one at this position."""
        chain, writer = self._chain, self.writer
        # A chain that states its own gradient is linear in the incoming one, so 1 stands for that.
        given = [writer.emit("values"), *[1.0] * (chain.argument_count - 1), *self._loaded]
        one = Derivative(writer.cast(1.0, DataType.FLOAT))
        varied = chain.instructions[by - len(given)] if by >= len(given) else None

        def look_up(instruction: Instruction, indices: list[Dual[str]]) -> Dual[str]:
            return Dual(self._look_up(instruction, indices), one if instruction is varied else None)

        return chain.evaluate(
            [Dual(value, one if at == by else None) for at, value in enumerate(given)],
            lambda axis: Dual(writer.emit(f"tile.{_AXES[axis]}")),
            writer.write_instruction,
            look_up,
        )

    def derivative(self, result: Dual[str]) -> Value | float:
        return result.derivative.with_zeros(self.writer) if result.derivative else 0.0

    def places_in(self, table: TensorSpec, indices: Sequence[Dual[str]]) -> str:
        listed = "".join(f"{index.primal}, " for index in indices)
        return str(self.writer.emit(f"table_pointers({self._table(table)}, ({listed}))"))

    def _look_up(self, instruction: Instruction, indices: list[Dual[str]]) -> Value:
        assert instruction.table
        places, emit = self.places_in(instruction.table, indices), self.writer.emit
        if instruction.table.data_type in FLOAT_TYPES:
            return emit(f'tl.load({places}[0], {places}[1], float("nan"))')
        self.integers_found.append(emit(f"{places}[1]"))
        return emit(f"tl.load({places}[0], {places}[1], 0)")

    def hook(self, parameters: str, results: Sequence[Value]) -> Hook:
        names = "add_terms", "load_scores", "score_pointers", "table_pointers"
        helpers = {name: getattr(score_tensors, name) for name in names}
        return self.writer.hook(parameters, results, **helpers)
