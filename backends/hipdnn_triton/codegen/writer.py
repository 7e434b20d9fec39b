"""The one writer of generated code: a chain as a Triton function, for kernels of both dialects.

Values are named by position, and the only literals are numbers: no user text enters the source.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeGuard

import triton.language as tl
from triton.runtime import KernelInterface

from hipdnn_py.dtypes import FLOAT_TYPES, INTEGER_TYPES, TORCH_TYPES, DataType
from hipdnn_py.ir.chain import Chain, Instruction
from hipdnn_py.ir.scalar.derivatives import Dual, apply_formula
from hipdnn_py.ir.scalar.variables import Math, Variable
from hipdnn_triton.codegen import generated
from hipdnn_triton.codegen import scalar_functions as primitives
from hipdnn_triton.common import formats
from hipdnn_triton.common.field_types import Constant
from hipdnn_triton.runtime import compat
from hipdnn_triton.runtime.arguments import Argument

Value = Variable[str]  # A variable of the function being written. Operating on it writes a line.

_NAMES = {
    data_type: str(TORCH_TYPES[data_type]).removeprefix("torch.")
    for data_type in (*FLOAT_TYPES, *INTEGER_TYPES)
}
_FLOAT_COMPUTE_TYPES = (DataType.FLOAT, DataType.DOUBLE)
_CODED_TYPES = {
    DataType.FP8_E4M3: "e4m3",
    DataType.FP8_E5M2: "e5m2",
    DataType.FP8_E4M3_FNUZ: "e4m3_fnuz",
    DataType.FP8_E5M2_FNUZ: "e5m2_fnuz",
    DataType.FP8_E8M0: "e8m0",
    DataType.FP4_E2M1: "e2m1",
    DataType.INT4: "int4",
}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


class Hook(NamedTuple):
    """A kernel argument: a generated function, and the last argument to call it with."""

    function: Constant = None
    inputs: tuple[Argument, ...] = ()


def triton_type(data_type: DataType) -> tl.dtype:
    return getattr(tl, _NAMES[data_type])


def is_stored_as_bytes(data_type: DataType) -> bool:
    return data_type in _CODED_TYPES or data_type is DataType.BOOLEAN


def _text(operand: Value | float) -> str:
    if isinstance(operand, Variable):
        return operand.value
    if operand == 0 and math.copysign(1, operand) < 0:  # Triton reads the literal as 0.
        return "(tl.cast(0.0, tl.float32) * -1)"
    return repr(operand) if math.isfinite(operand) else f'float("{operand}")'


class Writer(Math[str]):
    """Collects the lines and the inputs of one hook."""

    def __init__(self, *, coarse: bool, turn: str = "turned") -> None:
        """`coarse` allows primitives whose error only 16-bit tensors hide.

        `turn` names the helper for a quarter turn, since Gluon needs one of its own.
        """
        self._coarse, self._turn = coarse, turn
        self._inputs: list[Argument] = []
        self._values: dict[str, Value] = {}  # By expression, so that each is written once.
        self._types: dict[str, DataType] = {}
        self._codes: dict[str, Value] = {}  # What each decoded value was decoded from.
        self._before_bfloat16: dict[str, Value] = {}  # What each was rounded from.
        self._widened_bfloat16: dict[str, Value] = {}  # What each was widened from.
        self._fusable: dict[str, Value] = {}  # The plain form of each rounded product.
        self._numbers: set[str] = set()  # Constants and host scalars.
        self._first_lines: list[str] = []
        self._last_lines: list[str] = []

    # The function

    def add_input(self, argument: Argument) -> str:
        """Returns the expression by which the function gets it."""
        self._inputs.append(argument)
        return f"inputs[{len(self._inputs) - 1}]"

    def emit(self, expression: str) -> Value:
        return self._values.setdefault(expression, Value(self, f"v{len(self._values)}"))

    def begin_with(self, statement: str) -> None:
        self._first_lines.append(statement)

    def end_with(self, statement: str) -> None:
        self._last_lines.append(statement)

    def hook(self, parameters: str, results: Sequence[Value], **helpers: KernelInterface) -> Hook:
        """`helpers` are the further functions that its lines call."""
        lines = [f"{value} = {expression}" for expression, value in self._values.items()]
        lines = [*self._first_lines, *lines, *self._last_lines]
        if results:
            lines.append(f"return {', '.join(map(str, results))}")
        body = "".join(f"    {line}\n" for line in lines)
        scope = {"tl": tl, "compat": compat, "formats": formats, "primitives": primitives}
        function = generated.function(f"({parameters}):\n{body}", scope | helpers)
        return Hook(tl.constexpr(function), tuple(self._inputs))

    # Arithmetic

    def write_chain(
        self,
        chain: Chain,
        arguments: Sequence[Dual[str]],
        loaded: Sequence[Value | float],
        index: Callable[[int], Value],
    ) -> list[Dual[str]]:
        """Every value of the chain, with a derivative if it follows from an argument with one."""
        given = [*arguments, *(Dual(value) for value in loaded)]
        return chain.evaluate(given, lambda axis: Dual(index(axis)), self.write_instruction)

    def write_instruction(self, instruction: Instruction, operands: list[Dual[str]]) -> Dual[str]:
        def cast(dual: Dual[str], data_type: DataType) -> Dual[str]:
            derivative = dual.derivative if data_type in FLOAT_TYPES else None
            return Dual(self.cast(dual.primal, data_type), derivative)

        operands = list(map(cast, operands, instruction.operand_types))
        if instruction.pair_gap:
            turned = self.emit(f"{self._turn}({operands[0].primal}, {int(instruction.pair_gap)})")
            operands = [Dual(turned)]
        result = apply_formula(self, instruction.mode, operands, instruction.typed_options)
        return cast(result, instruction.result_type)

    def call(self, function: str, *operands: Value | float) -> Value:
        match operands:
            case [Variable() as x] if function == "neg":
                # Triton 3.6 subtracts from 0, which gives 0 for -0.
                return self._binary(x, "*", -1)
            case [x, float(number)] if function in _COMPARISONS:
                # Triton would round the number to float32, even beside a float64.
                typed = self.emit(f"primitives.typed_like({x}, {_text(number)})")
                return self._binary(x, function, typed)
            case [left, right] if not function.isidentifier():
                return self._binary(left, function, right)
        if self._coarse and hasattr(primitives, f"coarse_{function}"):
            function = f"coarse_{function}"
        module = "primitives" if hasattr(primitives, function) else "tl"
        return self.emit(f"{module}.{function}({', '.join(map(_text, operands))})")

    def _binary(self, left: Value | float, symbol: str, right: Value | float) -> Value:
        """A product fuses with the sum that follows only if the other term is a number.

        Any other term may be that same product, rounded, and then the two must cancel. A softmax
        subtracts the largest of its scaled logits. So every other reader gets the product in a
        form that cannot fuse, even after the compiler has removed what lies between the two.
        """
        has_number = not (self._is_tensor(left) and self._is_tensor(right))
        if symbol in ("+", "-") and has_number:
            left, right = (self._fusable.get(_text(term), term) for term in (left, right))
        result = self.emit(f"{_text(left)} {symbol} {_text(right)}")
        if symbol == "*" and isinstance(left, Variable) and isinstance(right, Variable):
            types = self._types.get(left.value), self._types.get(right.value)
            if any(data_type in _FLOAT_COMPUTE_TYPES for data_type in types):
                rounded = self.emit(f"primitives.rounded_product({left}, {right}, {result}.dtype)")
                self._fusable[rounded.value] = result
                return rounded
        return result

    def number(self, scalar: Value) -> Value:
        """Notes that it is a constant or a host scalar."""
        self._numbers.add(scalar.value)
        return scalar

    def _is_tensor(self, operand: Value | float) -> TypeGuard[Value]:
        return isinstance(operand, Variable) and operand.value not in self._numbers

    # Types

    def cast(self, x: Value | float, data_type: DataType) -> Value:
        if not isinstance(x, Variable):
            x = self.number(self.emit(_text(x)))
        if self._types.get(x.value) is data_type:
            return x
        if data_type in _CODED_TYPES:
            code = self.emit(f"formats.to_{_CODED_TYPES[data_type]}({x}.to(tl.float32))")
            return self.from_stored(code, data_type)
        if data_type is DataType.BOOLEAN:
            return self.typed(f"{x} != 0", data_type)
        # Widening and rounding back changes nothing. The compiler would not drop the two steps,
        # since `through_bfloat16` is assembly that it cannot see into.
        if data_type is DataType.BFLOAT16 and x.value in self._widened_bfloat16:
            return self._widened_bfloat16[x.value]
        if data_type is DataType.FLOAT and x.value in self._before_bfloat16:
            return self.typed(
                f"compat.through_bfloat16({self._before_bfloat16[x.value]})", data_type
            )
        convert = "formats.to_integer" if data_type in INTEGER_TYPES else "compat.rounded"
        result = self.typed(f"{convert}({x}, tl.{_NAMES[data_type]})", data_type)
        if x.value in self._numbers:
            self.number(result)
        elif data_type is DataType.BFLOAT16:
            self._before_bfloat16[result.value] = x
        elif data_type is DataType.FLOAT and self._types.get(x.value) is DataType.BFLOAT16:
            self._widened_bfloat16[result.value] = x
        is_bare_product = x.value in self._fusable and x.value not in self._types
        if is_bare_product and data_type in _FLOAT_COMPUTE_TYPES:
            self._fusable[result.value] = self.cast(self._fusable[x.value], data_type)
        return result

    def typed(self, expression: str, data_type: DataType) -> Value:
        """An expression known to have this type."""
        result = self.emit(expression)
        self._types[result.value] = data_type
        return result

    def from_stored(self, stored: Value, data_type: DataType) -> Value:
        if data_type is DataType.BOOLEAN:
            return self.typed(f"{stored} != 0", data_type)
        if data_type not in _CODED_TYPES:
            self._types[stored.value] = data_type
            return stored
        decoded = self.typed(f"formats.from_{_CODED_TYPES[data_type]}({stored})", data_type)
        self._codes[decoded.value] = stored
        return decoded

    def to_stored(self, x: Value | float, data_type: DataType) -> Value:
        x = self.cast(x, data_type)
        if data_type is DataType.BOOLEAN:
            return self.cast(x, DataType.UINT8)
        return self._codes.get(x.value, x)
