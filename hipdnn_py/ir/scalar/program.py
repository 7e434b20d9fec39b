"""Pointwise nodes as frozen straight-line code, and its evaluation with derivatives."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import torch

from hipdnn_py.dtypes import INTEGER_TYPES, TORCH_TYPES, DataType
from hipdnn_py.ir.scalar.derivatives import Derivative, Dual, DualMath
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ir.values import TensorSpec, as_scalar


@attrs.frozen
class Instruction:
    mode: PointwiseMode
    operands: tuple[int, ...]  # Positions among the program's values.
    options: tuple[float | None, ...]
    axis: int | None  # For GEN_INDEX, counted back from the last axis, which is -1.
    compute_type: DataType
    result_type: DataType

    def apply(self, m: Any, values: Sequence[Any], index: Callable[[int], Any]) -> Any:
        """Besides the primitives, `m` has `cast`, of a value and a data type."""
        mode = MODES[self.mode]
        operands = [values[at] for at in self.operands] if self.axis is None else [index(self.axis)]
        operands = [
            m.cast(operand, DataType.BOOLEAN if name == "mask" else self.compute_type)
            for name, operand in zip(mode.operands, operands, strict=True)
        ]
        return m.cast(mode.formula(m, *operands, *self.typed_options), self.result_type)

    @property
    def typed_options(self) -> list[float | None]:
        return [
            _clip_in(self.compute_type, option) if name.endswith("_clip") else option
            for name, option in zip(MODES[self.mode].options, self.options, strict=True)
        ]


def _clip_in(compute_type: DataType, clip: float | None) -> float | None:
    """The clip as a number of the operand's own type, so that an operand can equal it."""
    if clip is None:
        return None
    if compute_type not in INTEGER_TYPES:
        return as_scalar(clip, compute_type)
    limits = torch.iinfo(TORCH_TYPES[compute_type])
    within = min(max(clip, limits.min), limits.max)
    return int(within) if within % 1 == 0 else clip


@attrs.frozen
class Program:
    """Value 0 is the argument. The `inputs` come next, and then each instruction's result."""

    inputs: tuple[TensorSpec, ...]
    instructions: tuple[Instruction, ...]
    result: int
    slope: int | None = None  # The result's derivative, if the program states it.


def evaluate(
    program: Program, m: Any, argument: Any, inputs: Sequence[Any], index: Callable[[int], Any]
) -> tuple[Any, Any]:
    """The result and its derivative by the argument, as FLOAT."""
    duals = DualMath(m)
    values = [Dual(m, argument, Derivative(m.cast(1.0, DataType.FLOAT)))]
    values += [Dual(m, value) for value in inputs]
    for instruction in program.instructions:
        values.append(instruction.apply(duals, values, lambda axis: Dual(m, index(axis))))
    result = duals.cast(values[program.result], DataType.FLOAT)
    if program.slope is not None:
        slope = values[program.slope].value
    else:
        slope = 0.0 if result.derivative is None else result.derivative.filled(m)
    return m.unfused(result.value), m.cast(slope, DataType.FLOAT)
