"""Each node's gradients, as more nodes."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.graph import Graph
from hipdnn_py.ir.scalar.derivatives import Derivative, partial_derivative, sign
from hipdnn_py.ir.scalar.modes import MODES, PointwiseMode
from hipdnn_py.ops.attention.attributes import CommonSdpaAttributes
from hipdnn_py.ops.base import Input, NodeType, Output
from hipdnn_py.ops.convolution import ConvAttributes
from hipdnn_py.ops.reduction import ReductionMode
from hipdnn_py.pytorch.symbols import Symbol, SymbolMath
from hipdnn_py.tensor import TensorAttributes as Tensor

Terms = Iterator[tuple[Tensor, Tensor]]  # Each an input, and a part of its gradient.
Gradients = Mapping[str, Tensor]  # Of a node's results, by port.

_16_BIT = (DataType.HALF, DataType.BFLOAT16)


class Backward(Graph):
    """A graph that can add the gradients of another's nodes, by those inputs that are `varying`."""

    def __init__(self, varying: Collection[Tensor], wide: DataType, is_deterministic: bool) -> None:
        super().__init__(intermediate_data_type=wide)
        self.varying, self._is_deterministic = varying, is_deterministic
        self._guarded: set[Tensor] = set()  # See `_is_guarded`.
        self._nodes_traced = 0

    def through(self, node: Any, gradients: Gradients) -> Terms:
        rules = {
            NodeType.POINTWISE: self._of_pointwise,
            NodeType.MATMUL: self._of_matmul,
            NodeType.CONVOLUTION_FPROP: self._of_convolution,
            NodeType.CONVOLUTION_DGRAD: self._of_convolution,
            NodeType.CONVOLUTION_WGRAD: self._of_convolution,
            NodeType.REDUCTION: self._of_reduction,
            NodeType.RESHAPE: self._of_reshape,
            NodeType.TRANSPOSE: self._of_transpose,
            NodeType.SLICE: self._of_slice,
        }
        if node._node_type is NodeType.SDPA_FWD:
            return self._of_attention(node, gradients)
        _require_gradient(node._node_type in rules, f"a {node._node_type.name} node")
        return rules[node._node_type](node, *gradients.values())

    def _summed(self, gradient: Tensor, dims: Sequence[int], wanted: Sequence[int]) -> Tensor:
        """Undoes a broadcast from `wanted` to `dims`."""
        padded = [*[1] * (len(dims) - len(wanted)), *wanted]
        if padded != list(dims):
            gradient = self.reduction(gradient, mode=ReductionMode.ADD).set_dim(padded)
        return gradient if len(wanted) == len(dims) else self.reshape(gradient, wanted)

    def _as_operand(self, gradient: Tensor, *operands: Tensor) -> Tensor:
        """Rounded as a product's own operands are, or it would leave the tensor cores."""
        types = {operand.data_type for operand in operands if not operand.is_virtual}
        types = types & {*FLOAT_TYPES} or {operand.data_type for operand in operands}
        is_narrow = len(types) == 1 and types <= {*_16_BIT}
        if not is_narrow or gradient.data_type in types:
            return gradient
        return self.identity(gradient).set_data_type(types.pop())

    def _is_guarded(self, gradient: Tensor) -> bool:
        """Whether some of its zeros may stand for a branch that was not taken."""
        for node in self._nodes[self._nodes_traced :]:
            if not self._guarded.isdisjoint(node._ports(Input).values()):
                self._guarded.update(node._ports(Output).values())
        self._nodes_traced = len(self._nodes)
        return gradient in self._guarded

    def _zeroed(self, term: Tensor, skipped: Tensor) -> Tensor:
        """The gradient of a branch, which is exactly 0 where that was not taken."""
        term = self.binary_select(0.0, term, skipped)
        self._guarded.add(term)
        return term

    def _keeping_zeros(self, term: Tensor, gradient: Tensor) -> Tensor:
        """`term` is `gradient` times a slope, which may be NaN in a branch that was not taken."""
        if not self._is_guarded(gradient):
            return term
        return self._zeroed(term, self.cmp_eq(gradient, 0.0))

    def _times(self, gradient: Tensor, derivative: Derivative) -> Tensor:
        term: Tensor = (Symbol(self, gradient) * derivative.slope).tensor
        if isinstance(derivative.slope, Symbol):
            term = self._keeping_zeros(term, gradient)
        if derivative.skipped is None:
            return term
        return self._zeroed(term, derivative.skipped.tensor)

    def _of_pointwise(self, node: Any, gradient: Tensor) -> Terms:
        mode, operands, dims = node.attributes.mode, node._operands, node._output.dim
        values = node._instruction(()).options
        for position, operand in enumerate(operands):
            if operand not in self.varying or mode is PointwiseMode.GEN_INDEX:
                continue
            # RELU_BWD has hipDNN's gradient at the upper clip, which is not PyTorch's.
            if mode.name.endswith("_FWD") and mode is not PointwiseMode.RELU_FWD:
                options = dict(zip(MODES[mode].options, values, strict=True))
                backward = PointwiseMode[mode.name.replace("_FWD", "_BWD")]
                term = self.pointwise(gradient, operand, mode=backward, **options)
                term = self._keeping_zeros(term, gradient)
            else:
                symbols = [Symbol(self, tensor) for tensor in operands]
                derivative = partial_derivative(mode, SymbolMath(self), symbols, values, position)
                if derivative is None:
                    continue
                term = self._times(gradient, derivative)
            yield operand, self._summed(term, dims, operand.dim)

    def _of_matmul(self, node: Any, gradient: Tensor) -> Terms:
        a, b, c = node._ports().values()
        gradient, rank = self._as_operand(gradient, a, b), len(c.dim)
        swap, options = [*range(rank - 2), -1, -2], {"allow_tf32": node.attributes.allow_tf32}
        if a in self.varying:
            product = self.matmul(gradient, self.transpose(b, swap), **options)
            yield a, self._summed_over_runs(product, c.dim, a.dim)
        if b in self.varying:
            rows, dims = a, c.dim
            if math.prod(b.dim[:-2]) == 1:  # One long sum, in place of a product for each matrix.
                dims = b.dim
                rows = self.reshape(a, [*b.dim[:-2], -1, a.dim[-1]])
                gradient = self.reshape(gradient, [*b.dim[:-2], -1, c.dim[-1]])
            if b.stride[-2] < b.stride[-1]:  # As in a linear layer.
                product = self.matmul(self.transpose(gradient, swap), rows, **options)
                product = self.transpose(product, swap)
            else:
                product = self.matmul(self.transpose(rows, swap), gradient, **options)
            yield b, self._summed_over_runs(product, dims, b.dim)

    def _summed_over_runs(self, product: Tensor, dims: list[int], wanted: list[int]) -> Tensor:
        """On a batch axis, each of an operand's matrices served a run of the result's."""
        if dims[:-2] == wanted[:-2]:
            return product
        pairs = [(few, many // few) for few, many in zip(wanted[:-2], dims, strict=False)]
        runs = [*(size for pair in pairs for size in pair), *wanted[-2:]]
        kept = [*(size for few, _ in pairs for size in (few, 1)), *wanted[-2:]]
        return self.reshape(self._summed(self.reshape(product, runs), runs, kept), wanted)

    def _of_convolution(self, node: Any, gradient: Tensor) -> Terms:
        """The image, the filters and the output each follow from the other two."""
        ports, options = node._ports(), _fields(node.attributes, ConvAttributes)
        *operands, result = node._required_ports
        gradient = self._as_operand(gradient, *(ports[port] for port in operands))
        x, w, y = (gradient if port == result else ports[port] for port in node._roles)
        ways: Any = (self.conv_dgrad, y, w), (self.conv_wgrad, y, x), (self.conv_fprop, x, w)
        for port, (convolve, first, second) in zip(node._roles, ways, strict=True):
            if port != result and ports[port] in self.varying:
                yield ports[port], convolve(first, second, **options).set_dim(ports[port].dim)

    def _of_reduction(self, node: Any, gradient: Tensor) -> Terms:
        source, result = node._ports().values()
        m, x, y = SymbolMath(self), Symbol(self, source), Symbol(self, result)

        def reduced(values: Symbol, mode: str) -> Symbol:
            total = self.reduction(values.tensor, mode=ReductionMode[mode]).set_dim(result.dim)
            return Symbol(self, total)

        def of_extreme(values: Symbol, mode: str) -> Derivative:
            """Ties share. The result may have been rounded, so the extreme is found again."""
            extreme = reduced(values, mode)
            if source.data_type is DataType.DOUBLE:
                extreme.tensor.set_data_type(DataType.DOUBLE)
            is_extreme = m.where(values == extreme, 1.0, 0.0)
            is_beaten = values > extreme if mode == "MIN" else values < extreme
            return Derivative(is_extreme / reduced(is_extreme, "ADD"), skipped=is_beaten)

        match mode := node.attributes.mode.name:
            case "ADD":
                derivative = Derivative(1.0)
            case "AVG":
                derivative = Derivative(result.get_volume() / source.get_volume())
            case "MIN" | "MAX":
                derivative = of_extreme(x, mode)
            case "AMAX":
                share, is_beaten = of_extreme(m.abs(x), "MAX")
                derivative = Derivative(share * sign(m, x), is_beaten)
            case "NORM1":
                derivative = Derivative(sign(m, x))
            case "NORM2":
                derivative = Derivative(x / y, skipped=y == 0)
            case "MUL_NO_ZEROS":
                derivative = Derivative(y / x, skipped=x == 0)
            case "MUL":
                is_zero = x == 0
                zeros = reduced(m.where(is_zero, 1.0, 0.0), "ADD")
                at_zero = m.where(zeros == 1, reduced(x, "MUL_NO_ZEROS"), 0.0)
                derivative = Derivative(m.where(is_zero, at_zero, y / x))
        yield source, self.identity(self._times(gradient, derivative)).set_dim(source.dim)

    def _of_reshape(self, node: Any, gradient: Tensor) -> Terms:
        yield node._x, self.reshape(gradient, node._x.dim)

    def _of_transpose(self, node: Any, gradient: Tensor) -> Terms:
        order = [axis % len(node._x.dim) for axis in node.attributes.permutation]
        yield node._x, self.transpose(gradient, sorted(range(len(order)), key=order.__getitem__))

    def _of_slice(self, node: Any, gradient: Tensor) -> Terms:
        """No node scatters. So repeat the gradient until it covers the axis, and mask the rest."""
        dims = list(node._y.dim)
        for axis, (part, size) in enumerate(zip(node.attributes.slices, node._x.dim, strict=False)):
            taken = range(size)[part]
            if len(taken) == size:
                continue
            step = taken.step if len(taken) > 1 else 1
            before, after, period = dims[:axis], dims[axis + 1 :], len(taken) * step
            skipped = -taken.start % period
            repeats = -(-(skipped + size) // period)
            spread = self.identity(self.reshape(gradient, [*before, 1, len(taken), 1, *after]))
            spread.set_dim([*before, repeats, len(taken), step, *after])
            line = self.reshape(spread, [*before, -1, *after])
            line = self.slice(line, [*[slice(None)] * axis, slice(skipped, skipped + size)])
            index = self.gen_index(line, axis).set_data_type(DataType.INT64)
            remainder = self.mod(index, step).set_data_type(DataType.INT64)
            inside = self.logical_and(self.cmp_ge(index, taken[0]), self.cmp_le(index, taken[-1]))
            is_taken = self.logical_and(inside, self.cmp_eq(remainder, taken[0] % step))
            gradient, dims[axis] = self._zeroed(line, self.logical_not(is_taken)), size
        yield node._x, gradient

    def _of_attention(self, node: Any, gradients: Gradients) -> Terms:
        given, ports = node.attributes, node._ports(Input)
        wanted = [port for port, tensor in ports.items() if tensor in self.varying]
        for port in (*wanted, *gradients):
            is_known = port in ("q", "k", "v", "bias", "sink_token", "o", "stats")
            _require_gradient(is_known, f"attention's {port}")
        forward_only = {*node._problem().options} & {"paged", "scaled"}
        _require_gradient(not forward_only, f"{' or '.join(forward_only)} attention")
        if given.stats is None:
            is_double = given.q.data_type is DataType.DOUBLE
            stats = Graph.tensor([*given.q.dim[:3], 1], None, DataType.FLOAT)
            given.stats = stats.set_data_type(given.q.data_type) if is_double else stats
            given.generate_stats = True
        do = self.identity(gradients.get("o", 0.0)).set_dim(given.o.dim).set_stride(given.o.stride)
        if "o" in gradients and gradients["o"].data_type is given.q.data_type:
            do = gradients["o"]
        results: dict[str, Any] = {
            f"d{port}": Tensor(is_virtual=True, data_type=ports[port].data_type)
            for port in {*wanted, *"qkv"}
        }
        shared = _fields(given, CommonSdpaAttributes)
        del shared["rng_dump"]
        self.sdpa_backward(
            **shared,
            **results,
            o=given.o,
            do=do.set_data_type(given.q.data_type),
            stats=given.stats,
            dstats=gradients.get("stats"),
            deterministic_algorithm=self._is_deterministic,
        )
        # Its callback would read the user's tensors, and not their copies.
        self._nodes[-1]._score_mods = node._score_mods  # type: ignore[attr-defined]
        yield from ((ports[port], results[f"d{port}"]) for port in wanted)


def _fields(attributes: Any, shared: type) -> dict[str, Any]:
    names = attrs.fields_dict(shared).keys() - {"name"}
    return {name: getattr(attributes, name) for name in names}


def _require_gradient(condition: bool, what: str) -> None:
    require(condition, f"no gradient passes through {what}", ErrorCode.GRAPH_NOT_SUPPORTED)
