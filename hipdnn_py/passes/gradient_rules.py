"""The gradient of each primitive, as more operations. At ties and kinks they are PyTorch's."""

import math
from collections.abc import Iterator, Mapping

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import ErrorCode, refuse, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward, RandomDropout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Permute, Reshape, Slice
from hipdnn_py.ir.layout import cdiv
from hipdnn_py.ir.primitives import Combine, Dot, Map, Reduce, View, constant, copy
from hipdnn_py.ir.scalar.derivatives import Derivative, partial_derivative
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.tracing import Traced, TracedMath
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window

Terms = Iterator[tuple[int, TensorSpec]]  # Each the uid of an operand, and a part of its gradient.

_16_BIT_TYPES = {DataType.HALF, DataType.BFLOAT16}
_UNSUPPORTED = ErrorCode.GRAPH_NOT_SUPPORTED


class Rules:
    """Adds gradients to a builder, by those operands that are `varying`."""

    def __init__(self, builder: Builder, varying: set[int], is_deterministic: bool) -> None:
        self._builder, self._math = builder, TracedMath(builder)
        self._varying, self._is_deterministic = varying, is_deterministic
        # Gradients some of whose zeros may stand for a branch that was not taken.
        self._guarded: set[int] = set()
        self._operations_seen = len(builder.operations)

    def through(self, position: int, of_results: Mapping[int, TensorSpec]) -> Terms:
        """The terms from the operation at this position, given the gradients of its results."""
        primitive = self._builder.operations[position].primitive
        match primitive:
            case Map(block=()):
                return self._of_map(primitive, *of_results.values())
            case View():
                return self._of_view(primitive, *of_results.values())
            case Reduce():
                return self._of_reduce(primitive, *of_results.values())
            case Dot(window=None):
                return self._of_matmul(primitive, *of_results.values())
            case Dot(window=Window() as window):
                return self._of_convolution(primitive, window, *of_results.values())
            case AttentionForward():
                return self._of_attention(position, primitive, of_results)
            case AttentionBackward():
                refuse("attention has no second derivatives", _UNSUPPORTED)
        refuse("no gradient passes through block scaling", _UNSUPPORTED)

    # Branches that are not taken

    def _traced(self, value: TensorSpec) -> Traced:
        return Traced(self._builder, value)

    def _is_guarded(self, gradient: TensorSpec) -> bool:
        for operation in self._builder.operations[self._operations_seen :]:
            if not self._guarded.isdisjoint(operation.inputs):
                self._guarded.update(operation.outputs)
        self._operations_seen = len(self._builder.operations)
        return gradient.uid in self._guarded

    def _zeroed(self, term: TensorSpec, skipped: Traced) -> TensorSpec:
        """The gradient of a branch, which is exactly 0 where that was not taken."""
        term = self._math.where(skipped, 0.0, self._traced(term)).value
        self._guarded.add(term.uid)
        return term

    def _keeping_zeros(self, term: TensorSpec, gradient: TensorSpec) -> TensorSpec:
        """`term` is `gradient` times a slope, which may be NaN in a branch that was not taken.

        Only a NaN is replaced, since a second derivative needs the slope where `gradient` is 0.
        """
        if not self._is_guarded(gradient):
            return term
        is_nan = self._traced(term) != self._traced(term)
        return self._zeroed(term, is_nan & (self._traced(gradient) == 0.0))

    def _times(self, gradient: TensorSpec, derivative: Derivative) -> TensorSpec:
        term: TensorSpec = (self._traced(gradient) * derivative.slope).value
        if isinstance(derivative.slope, Traced):
            term = self._keeping_zeros(term, gradient)
        return term if derivative.skipped is None else self._zeroed(term, derivative.skipped)

    # Maps, views and reductions

    def _summed(self, gradient: TensorSpec, dims: tuple[int, ...]) -> TensorSpec:
        """Undoes a broadcast from `dims`."""
        padded = (1,) * (len(gradient.dims) - len(dims)) + dims
        if padded != gradient.dims:
            terms = self._builder.map(PointwiseMode.IDENTITY, gradient)
            gradient = self._builder.reduce(terms, Combine.ADD, padded)
        return self._builder.reshape(gradient, dims)

    def _of_map(self, primitive: Map, gradient: TensorSpec) -> Terms:
        mode, options = primitive.instruction.mode, primitive.instruction.options
        operands = [self._traced(operand) for operand in primitive.inputs]
        for position, operand in enumerate(primitive.inputs):
            if operand.uid not in self._varying:
                continue
            # RELU_BWD has hipDNN's gradient at the upper clip, which is not PyTorch's.
            if mode.name.endswith("_FWD") and mode is not PointwiseMode.RELU_FWD:
                backward = PointwiseMode[mode.name.replace("_FWD", "_BWD")]
                term = self._builder.map(backward, gradient, operand, options=options)
                term = self._keeping_zeros(term, gradient)
            elif derivative := partial_derivative(mode, self._math, operands, options, position):
                if primitive.is_flat_at_zero:
                    derivative = Derivative(derivative.slope, skipped=operands[0] == 0.0)
                term = self._times(gradient, derivative)
            else:
                continue
            yield operand.uid, self._summed(term, operand.dims)

    def _of_view(self, view: View, gradient: TensorSpec) -> Terms:
        match view.index_map:
            case Reshape():
                gradient = self._builder.reshape(gradient, view.source.dims)
            case Permute(order):
                inverse = sorted(range(len(order)), key=order.__getitem__)
                gradient = self._builder.view(gradient, Permute(tuple(inverse)))
            case Slice(ranges):
                for axis, (kept, size) in enumerate(zip(ranges, view.source.dims, strict=True)):
                    if len(kept) < size:
                        gradient = self._spread(gradient, axis, kept, size)
        yield view.source.uid, gradient

    def _spread(self, gradient: TensorSpec, axis: int, kept: range, size: int) -> TensorSpec:
        """No primitive scatters. So repeat the gradient until it covers the axis, and mask it."""
        builder, before, after = self._builder, gradient.dims[:axis], gradient.dims[axis + 1 :]
        period = len(kept) * kept.step
        skipped = -kept.start % period
        repeats = cdiv(skipped + size, period)
        once = builder.reshape(gradient, (*before, 1, len(kept), 1, *after))
        repeated_dims = (*before, repeats, len(kept), kept.step, *after)
        repeated = builder.temporary(builder.float_type, repeated_dims)
        builder.add(copy(once, repeated))
        line = builder.reshape(repeated, (*before, repeats * period, *after))
        ranges = (*map(range, before), range(skipped, skipped + size), *map(range, after))
        line = builder.view(line, Slice(ranges))

        index = builder.index(axis, builder.temporary(DataType.INT64, line.dims))
        remainder = builder.map(PointwiseMode.MOD, index, kept.step, data_type=DataType.INT64)
        is_outside = (self._traced(index) < kept[0]) | (self._traced(index) > kept[-1])
        return self._zeroed(line, is_outside | (self._traced(remainder) != kept[0] % kept.step))

    def _of_reduce(self, reduce: Reduce, gradient: TensorSpec) -> Terms:
        where, x, total = self._math.where, *map(self._traced, (reduce.source, reduce.output))

        def reduced(terms: Traced, combine: Combine) -> Traced:
            return self._traced(self._builder.reduce(terms.value, combine, reduce.output.dims))

        if reduce.combine is Combine.MUL:
            # A term's slope is the product of the others. Zeros are kept apart, since no one can
            # divide by them, and stay variables, since second derivatives need them.
            is_zero = x == 0.0
            nonzero, zero = where(is_zero, 1.0, x), where(is_zero, x, 0.0)
            count = where(is_zero, 1.0, 0.0)
            other_count = reduced(count, Combine.ADD) - count
            other_zero = reduced(zero, Combine.ADD) - zero
            # For several zeros this is 0 with a slope of 0. Past that it is NaN, and never wrong.
            several = self._math.pow(self._math.abs(other_zero), 1.5)
            of_zeros = where(
                other_count == 0.0, 1.0, where(other_count == 1.0, other_zero, several)
            )
            slope = reduced(nonzero, Combine.MUL) / nonzero * of_zeros
            gradient = self._times(gradient, Derivative(slope))
        elif reduce.combine is not Combine.ADD:
            is_extreme = where(x == total, 1.0, 0.0)
            is_beaten = x > total if reduce.combine is Combine.MIN else x < total
            share = is_extreme / reduced(is_extreme, Combine.ADD)
            gradient = self._times(gradient, Derivative(share, skipped=is_beaten))
        whole = self._builder.map(PointwiseMode.IDENTITY, gradient, dims=reduce.source.dims)
        yield reduce.source.uid, whole

    # Products

    def _as_operand(self, gradient: TensorSpec, dot: Dot) -> TensorSpec:
        """Rounded as the product's own operands are, or it would leave the tensor cores."""
        types = {one.data_type for one in dot.operands if not one.is_virtual} & {*FLOAT_TYPES}
        types = types or {one.data_type for one in dot.operands}
        if len(types) == 1 and types <= _16_BIT_TYPES:
            return self._builder.cast(gradient, types.pop())
        return gradient

    def _dot(
        self, a: TensorSpec, b: TensorSpec, like: Dot, result: TensorSpec, window: Window | None
    ) -> TensorSpec:
        """Defines `result`, with the accumulator and the precision of the forward product."""
        sums = self._builder.temporary(like.output.data_type, result.dims)
        self._builder.add(Dot(a, b, sums, like.allow_tf32, window), copy(sums, result))
        return result

    def _matmul(self, a: TensorSpec, b: TensorSpec, like: Dot) -> TensorSpec:
        dims = layout.matmul_dims(a.dims, b.dims)
        return self._dot(a, b, like, self._builder.temporary(like.output.data_type, dims), None)

    def _of_matmul(self, dot: Dot, gradient: TensorSpec) -> Terms:
        a, b, transposed = dot.a, dot.b, self._builder.swap_last_axes
        gradient = self._as_operand(gradient, dot)
        if a.uid in self._varying:
            product = self._matmul(gradient, transposed(b), dot)
            yield a.uid, self._summed_over_runs(product, a.dims)
        if b.uid in self._varying:
            if math.prod(b.dims[:-2]) == 1:  # One long sum, in place of a product for each matrix.
                rows = (*b.dims[:-2], math.prod(a.dims[:-1]))
                a = self._builder.reshape(a, (*rows, a.dims[-1]))
                gradient = self._builder.reshape(gradient, (*rows, b.dims[-1]))
            if b.strides[-2] < b.strides[-1]:  # As in a linear layer.
                product = transposed(self._matmul(transposed(gradient), a, dot))
            else:
                product = self._matmul(transposed(a), gradient, dot)
            yield b.uid, self._summed_over_runs(product, b.dims)

    def _summed_over_runs(self, product: TensorSpec, dims: tuple[int, ...]) -> TensorSpec:
        """On a batch axis, each of an operand's matrices served a run of the result's."""
        if product.dims == dims:
            return product
        batch = list(zip(dims[:-2], product.dims[:-2], strict=True))
        runs = (*(size for few, many in batch for size in (few, many // few)), *dims[-2:])
        kept = (*(size for few, _ in batch for size in (few, 1)), *dims[-2:])
        return self._builder.reshape(self._summed(self._builder.reshape(product, runs), kept), dims)

    def _of_convolution(self, dot: Dot, window: Window, gradient: TensorSpec) -> Terms:
        """The image, the filters and the output each follow from the other two."""
        gradient = self._as_operand(gradient, dot)
        image, filters, output = {
            Direction.FPROP: (dot.a, dot.b, gradient),
            Direction.DGRAD: (gradient, dot.b, dot.a),
            Direction.WGRAD: (dot.a, gradient, dot.b),
        }[window.direction]
        for direction, value, a, b in (
            (Direction.DGRAD, image, output, filters),
            (Direction.WGRAD, filters, image, output),
            (Direction.FPROP, output, image, filters),
        ):
            if direction is not window.direction and value.uid in self._varying:
                result = self._builder.temporary(dot.output.data_type, value.dims, value.strides)
                turned = attrs.evolve(window, direction=direction)
                yield value.uid, self._dot(a, b, dot, result, turned)

    # Attention

    def _of_attention(
        self, position: int, forward: AttentionForward, of_results: Mapping[int, TensorSpec]
    ) -> Terms:
        builder, operation = self._builder, self._builder.operations[position]
        self._check_attention(forward, [*of_results, *self._varying.intersection(operation.inputs)])
        stats = forward.stats
        if stats is None:
            is_double = forward.q.data_type is DataType.DOUBLE
            stats_type = DataType.DOUBLE if is_double else DataType.FLOAT
            stats = builder.temporary(stats_type, (*forward.q.dims[:3], 1))
            builder.operations[position] = attrs.evolve(
                operation,
                primitive=attrs.evolve(forward, stats=stats),
                outputs=(*operation.outputs, stats.uid),
            )

        do = of_results.get(forward.o.uid, constant(0.0))
        if do.data_type is not forward.q.data_type or do.is_pass_by_value:
            given, do = (
                do,
                builder.temporary(forward.q.data_type, forward.o.dims, forward.o.strides),
            )
            builder.add(copy(given, do))
        dstats = of_results.get(stats.uid)

        def gradient_of(value: TensorSpec | None) -> TensorSpec | None:
            if value is None or value.uid not in self._varying:
                return None
            return builder.temporary(value.data_type, value.dims)

        dq, dk, dv = (
            builder.temporary(value.data_type, value.dims)
            for value in (forward.q, forward.k, forward.v)
        )
        dbias, dsink = gradient_of(forward.bias), gradient_of(forward.sink)
        shared = {name: getattr(forward, name) for name in attrs.fields_dict(Attention)}
        if isinstance(forward.dropout, RandomDropout):
            shared["dropout"] = attrs.evolve(forward.dropout, dump=None)
        backward = AttentionBackward(
            **shared,
            do=do,
            stats=stats,
            dstats=dstats,
            dq=dq,
            dk=dk,
            dv=dv,
            dbias=dbias,
            dsink=dsink,
            score_mod_bprop=None,
            deterministic=self._is_deterministic,
        )
        more_inputs = [value.uid for value in (forward.o, do, stats, dstats) if value]
        results = [value.uid for value in (dq, dk, dv, dbias, dsink) if value]
        builder.add_attention(backward, [*operation.inputs, *more_inputs], results)

        operands = forward.q, forward.k, forward.v, forward.bias, forward.sink
        for value, term in zip(operands, (dq, dk, dv, dbias, dsink), strict=True):
            if value and term and value.uid in self._varying:
                yield value.uid, builder.reshape(term, builder.values[value.uid].dims)

    def _check_attention(self, forward: AttentionForward, uids: list[int]) -> None:
        """`uids` are of the values that have a gradient, or need one."""
        known = (
            forward.q,
            forward.k,
            forward.v,
            forward.bias,
            forward.sink,
            forward.o,
            forward.stats,
        )
        others = set(uids) - {value.uid for value in known if value}
        if forward.score_mod:
            others |= set(uids) & {value.uid for value in forward.score_mod.inputs}
        for uid in others:
            name = self._builder.values[uid].name
            refuse(f"no gradient passes through attention's tensor {name!r}", _UNSUPPORTED)
        kinds = [option for option in forward.options if option in ("paged", "scaled")]
        if any(value.ragged_offset for value in forward.tensors.values()):
            kinds.append("ragged")
        require(
            not kinds, f"no gradient passes through {' or '.join(kinds)} attention", _UNSUPPORTED
        )
