"""The gradient of each primitive, as more operations. At ties and kinks they are PyTorch's."""

import math
from collections.abc import Iterator, Mapping

import attrs

from hipdnn_py.dtypes import FLOAT_TYPES, DataType
from hipdnn_py.errors import ErrorCode, refuse
from hipdnn_py.ir import indexing, layout, sizes
from hipdnn_py.ir.attention import Attention, AttentionBackward, AttentionForward, RandomDropout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.index_maps import Permute, Reshape, Sampling, Slice
from hipdnn_py.ir.primitives import (
    Attend,
    Combine,
    Dot,
    Gather,
    Map,
    OwnGradient,
    Reduce,
    ScatterAdd,
    View,
    constant,
    copy,
)
from hipdnn_py.ir.promotion import promote
from hipdnn_py.ir.scalar.derivatives import Derivative, Dual, apply_formula
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.segments import Segments
from hipdnn_py.ir.sizes import Dims
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ir.window import Direction, Window

Terms = Iterator[tuple[TensorSpec, TensorSpec]]  # Each an operand, and a part of its gradient.

_UNSUPPORTED = ErrorCode.GRAPH_NOT_SUPPORTED
_TINY = {DataType.FLOAT: 2.0**-126, DataType.DOUBLE: 2.0**-1022}  # Under it, 1 / x overflows.


class Rules:
    """Adds gradients to a builder, by those operands that are `varying`."""

    def __init__(self, builder: Builder, varying: set[int], is_deterministic: bool) -> None:
        self._builder, self._math = builder, Tracer(builder)
        self._varying, self._is_deterministic = varying, is_deterministic
        # Gradients some of whose zeros may stand for a branch that was not taken.
        self._guarded: set[int] = set()
        self._operations_seen = len(builder.operations)

    def through(self, position: int, gradients: Mapping[int, TensorSpec]) -> Terms:
        """The terms from the operation at this position, given its results' gradients by uid."""
        match operation := self._builder.operations[position]:
            case Map(unshuffles=False) if operation.samplings:
                return self._through_sample(operation, *gradients.values())
            case Map(block=(), samplings=()):
                return self._through_map(operation, *gradients.values())
            case View():
                return self._through_view(operation, *gradients.values())
            case Gather() | ScatterAdd():
                return self._through_indexing(operation, *gradients.values())
            case OwnGradient():
                return self._by_own_rule(operation, *gradients.values())
            case Reduce(combine=combine) if combine.is_statistic:
                return self._through_statistic(operation, *gradients.values())
            case Reduce():
                return self._through_reduce(operation, *gradients.values())
            case Dot(segments=Segments() as segments):
                return self._through_grouped_matmul(operation, segments, *gradients.values())
            case Dot(window=None):
                return self._through_matmul(operation, *gradients.values())
            case Dot(window=Window() as window):
                return self._through_convolution(operation, window, *gradients.values())
            case Attend(problem=AttentionForward() as forward):
                return self._through_attention(position, forward, gradients)
            case Attend():
                refuse(
                    "in a graph, sdpa_backward_tangent gives attention's second derivatives",
                    _UNSUPPORTED,
                )
        refuse("no gradient passes through block scaling", _UNSUPPORTED)

    # Branches that are not taken

    def _traced(self, value: TensorSpec) -> Traced:
        return Traced(self._math, value)

    def _is_guarded(self, gradient: TensorSpec) -> bool:
        for operation in self._builder.operations[self._operations_seen :]:
            if not self._guarded.isdisjoint(operation.input_uids):
                self._guarded.update(operation.output_uids)
        self._operations_seen = len(self._builder.operations)
        return gradient.uid in self._guarded

    def _zeroed(self, term: TensorSpec, skipped: Traced) -> TensorSpec:
        """The gradient of a branch, which is exactly 0 where that was not taken."""
        term = self._builder.map(PointwiseMode.BINARY_SELECT, skipped.value, 0.0, term)
        self._guarded.add(term.uid)
        return term

    def _keeping_zeros(self, term: TensorSpec, gradient: TensorSpec) -> TensorSpec:
        """`term` is `gradient` times a derivative, which may be NaN in a branch that is not taken.

        Only a NaN is replaced, since a second derivative needs the first where `gradient` is 0.
        """
        if not self._is_guarded(gradient):
            return term
        is_nan = self._traced(term) != self._traced(term)
        return self._zeroed(term, is_nan & (self._traced(gradient) == 0.0))

    def _times(self, gradient: TensorSpec, derivative: Derivative[TensorSpec]) -> TensorSpec:
        term = (self._traced(gradient) * derivative.value).value
        if not isinstance(derivative.value, int | float):
            term = self._keeping_zeros(term, gradient)
        return term if derivative.skipped is None else self._zeroed(term, derivative.skipped)

    # Maps, views and reductions

    def _through_map(self, operation: Map, gradient: TensorSpec) -> Terms:
        mode, options = operation.instruction.mode, operation.instruction.options
        for position, operand in enumerate(operation.inputs):
            if operand.uid not in self._varying:
                continue
            duals = [Dual(self._traced(value)) for value in operation.inputs]
            duals[position] = Dual(self._traced(operand), Derivative(1.0))
            # RELU_BWD has hipDNN's gradient at the upper clip, which is not PyTorch's.
            if mode.name.endswith("_FWD") and mode is not PointwiseMode.RELU_FWD:
                backward = PointwiseMode[mode.name.replace("_FWD", "_BWD")]
                term = self._builder.map(backward, gradient, operand, options=options)
                yield (
                    operand,
                    self._builder.sum_to(self._keeping_zeros(term, gradient), operand.dims),
                )
            elif derivative := apply_formula(self._math, mode, duals, options).derivative:
                if operation.is_flat_at_zero:
                    derivative = Derivative(derivative.value, skipped=self._traced(operand) == 0.0)
                yield operand, self._builder.sum_to(self._times(gradient, derivative), operand.dims)

    def _through_view(self, view: View, gradient: TensorSpec) -> Terms:
        match view.index_map:
            case Reshape():
                gradient = self._builder.reshape(gradient, view.base.dims)
            case Permute(order):
                inverse = sorted(range(len(order)), key=order.__getitem__)
                gradient = self._builder.view(gradient, Permute(tuple(inverse)))
            case Slice(spans):
                samplings = {}
                for axis, (kept, size) in enumerate(zip(spans, view.base.dims, strict=True)):
                    if kept.length != size:
                        samplings[axis] = Sampling(kept.first, kept.step)
                gradient = self._put_back(gradient, samplings, view.base.dims)
        yield view.base, gradient

    def _through_sample(self, sample: Map, gradient: TensorSpec) -> Terms:
        (source,) = sample.inputs
        by_axis = enumerate(sample.samplings)
        samplings = {axis: one for axis, one in by_axis if isinstance(one, Sampling)}
        yield source, self._put_back(gradient, samplings, source.dims)

    def _put_back(
        self, gradient: TensorSpec, samplings: Mapping[int, Sampling], dims: Dims
    ) -> TensorSpec:
        """The elements that were not taken get exactly 0, like a branch that is not taken."""
        transposed = {axis: sampling.transposed for axis, sampling in samplings.items()}
        term = self._builder.sample(gradient, transposed, dims)
        self._guarded.add(term.uid)
        return term

    def _through_indexing(self, operation: Gather | ScatterAdd, gradient: TensorSpec) -> Terms:
        """Each is the gradient of the other."""
        builder, (source, indices), axis = self._builder, operation.inputs, operation.axis
        if isinstance(operation, ScatterAdd):
            yield source, indexing.gather(builder, gradient, indices, axis)
            return
        size, is_deterministic = source.dims[axis], self._is_deterministic
        sums = indexing.scatter_add(builder, gradient, indices, axis, size, is_deterministic)
        self._guarded.add(sums.uid)
        yield source, builder.sum_to(sums, source.dims)

    def _by_own_rule(self, operation: OwnGradient, gradient: TensorSpec) -> Terms:
        terms = operation.rule(self._builder, operation.inputs[1:], gradient)
        for operand, term in zip(operation.operands, terms, strict=True):
            if operand.uid in self._varying:
                yield operand, term

    def _through_statistic(self, reduce: Reduce, gradient: TensorSpec) -> Terms:
        (terms,), total = reduce.inputs, self._traced(reduce.output)
        count = math.prod(terms.dims) // math.prod(reduce.output.dims)
        share = (self._traced(gradient) * sizes.ratio(1, count)).value
        if reduce.combine is not Combine.MEAN:
            x = self._traced(terms)
            if reduce.combine is Combine.DEVIATION:
                x = x - self._traced(self._builder.reduce(terms, Combine.MEAN, reduce.output.dims))
            # A root of 0 has no derivative. As for a norm in PyTorch, the gradient is 0 there.
            inverse = self._math.where(total < _TINY[terms.data_type], 0.0, 1.0 / total)
            share = self._times(share, Derivative(x * inverse))
        yield terms, self._builder.map(PointwiseMode.IDENTITY, share, dims=terms.dims)

    def _through_reduce(self, reduce: Reduce, gradient: TensorSpec) -> Terms:
        where = self._math.where
        x, total = self._traced(reduce.inputs[0]), self._traced(reduce.output)

        def reduced(terms: Traced, combine: Combine) -> Traced:
            return self._traced(self._builder.reduce(terms.value, combine, reduce.output.dims))

        if reduce.combine is Combine.MUL:
            # The derivative by a term is the product of the others. Zeros are kept apart, since no
            # one can divide by them, and stay variables, since second derivatives need them.
            is_zero = x == 0.0
            nonzero, zero = where(is_zero, 1.0, x), where(is_zero, x, 0.0)
            count = where(is_zero, 1.0, 0.0)
            other_count = reduced(count, Combine.ADD) - count
            other_zero = reduced(zero, Combine.ADD) - zero
            # For several zeros this and its derivative are 0. Past that it is NaN, and never wrong.
            several = self._math.pow(self._math.abs(other_zero), 1.5)
            zeros = where(other_count == 0.0, 1.0, where(other_count == 1.0, other_zero, several))
            others = reduced(nonzero, Combine.MUL) / nonzero * zeros
            gradient = self._times(gradient, Derivative(others))
        elif reduce.combine is not Combine.ADD:
            is_extreme = where(x == total, 1.0, 0.0)
            is_beaten = x > total if reduce.combine is Combine.MIN else x < total
            share = is_extreme / reduced(is_extreme, Combine.ADD)
            gradient = self._times(gradient, Derivative(share, skipped=is_beaten))
        yield x.value, self._builder.map(PointwiseMode.IDENTITY, gradient, dims=x.value.dims)

    # Matmuls and convolutions

    def _as_operand(self, gradient: TensorSpec, dot: Dot) -> TensorSpec:
        """Rounded as the dot's own operands are, or it would leave the tensor cores."""
        types = {one.data_type for one in dot.operands if not one.is_virtual} & {*FLOAT_TYPES}
        types = types or {one.data_type for one in dot.operands}
        is_16_bit = types in ({DataType.HALF}, {DataType.BFLOAT16})
        return self._builder.cast(gradient, types.pop()) if is_16_bit else gradient

    def _through_matmul(self, dot: Dot, gradient: TensorSpec) -> Terms:
        (a, b), builder, transposed = dot.inputs, self._builder, self._builder.swap_last_axes
        gradient = self._as_operand(gradient, dot)

        def matmul(left: TensorSpec, right: TensorSpec) -> TensorSpec:
            dims = layout.matmul_dims(left.dims, right.dims)
            result = builder.temporary(dot.output.data_type, dims)
            return builder.dot([left, right], result, result.data_type, dot.allow_tf32)

        if a.uid in self._varying:
            yield a, self._summed_over_runs(matmul(gradient, transposed(b)), a.dims)
        if b.uid in self._varying:
            if math.prod(b.dims[:-2]) == 1:  # One long sum, in place of one for each matrix.
                rows = (*b.dims[:-2], math.prod(a.dims[:-1]))
                a = builder.reshape(a, (*rows, a.dims[-1]))
                gradient = builder.reshape(gradient, (*rows, b.dims[-1]))
            if b.strides[-2] < b.strides[-1]:  # A linear layer.
                product = transposed(matmul(transposed(gradient), a))
            else:
                product = matmul(transposed(a), gradient)
            yield b, self._summed_over_runs(product, b.dims)

    def _through_grouped_matmul(self, dot: Dot, segments: Segments, gradient: TensorSpec) -> Terms:
        """The tokens, the weights and the results each follow from the other two."""
        (a, b, offsets), builder = dot.inputs, self._builder
        gradient, transposed = self._as_operand(gradient, dot), builder.swap_last_axes

        def product(left: TensorSpec, right: TensorSpec, cut_sums: bool = False) -> TensorSpec:
            how = attrs.evolve(segments, cut_sums=cut_sums)
            inputs = left, right, offsets
            return builder.grouped_dot(inputs, how, dot.output.data_type, dot.allow_tf32)

        if segments.cut_sums:
            if a.uid in self._varying:
                yield a, transposed(product(b, transposed(gradient)))
            if b.uid in self._varying:
                yield b, product(transposed(a), gradient)
            return
        if a.uid in self._varying:
            yield a, product(gradient, transposed(b))
        if b.uid in self._varying and b.strides[-2] < b.strides[-1]:  # Linear layers.
            yield b, transposed(product(transposed(gradient), a, cut_sums=True))
        elif b.uid in self._varying:
            yield b, product(transposed(a), gradient, cut_sums=True)

    def _summed_over_runs(self, product: TensorSpec, dims: Dims) -> TensorSpec:
        """On a batch axis, each of an operand's matrices served a run of the result's."""
        if product.dims == dims:
            return product
        batch = list(zip(dims[:-2], product.dims[:-2], strict=True))
        runs = (*(size for few, many in batch for size in (few, many // few)), *dims[-2:])
        kept = (*(size for few, _ in batch for size in (few, 1)), *dims[-2:])
        return self._builder.reshape(
            self._builder.sum_to(self._builder.reshape(product, runs), kept), dims
        )

    def _through_convolution(self, dot: Dot, window: Window, gradient: TensorSpec) -> Terms:
        """The image, the filters and the output each follow from the other two."""
        (a, b), builder, gradient = dot.inputs, self._builder, self._as_operand(gradient, dot)
        image, filters, output = {
            Direction.FPROP: (a, b, gradient),
            Direction.DGRAD: (gradient, b, a),
            Direction.WGRAD: (a, gradient, b),
        }[window.direction]
        for direction, value, operands in (
            (Direction.DGRAD, image, [output, filters]),
            (Direction.WGRAD, filters, [image, output]),
            (Direction.FPROP, output, [image, filters]),
        ):
            if direction is not window.direction and value.uid in self._varying:
                result = builder.temporary(dot.output.data_type, value.dims, value.strides)
                turned = attrs.evolve(window, direction=direction)
                yield value, builder.dot(operands, result, result.data_type, dot.allow_tf32, turned)

    # Attention

    def _through_attention(
        self, position: int, forward: AttentionForward, gradients: Mapping[int, TensorSpec]
    ) -> Terms:
        builder, operation = self._builder, self._builder.operations[position]
        q, o, stats = forward.q, forward.o, forward.stats
        operands = {"q": q, "k": forward.k, "v": forward.v, "bias": forward.bias}
        operands |= {"sink": forward.sink, "alibi_slopes": forward.alibi_slopes}
        read = forward.score_mod.inputs if forward.score_mod else []
        captured = {one.uid: builder.values[one.uid] for one in read if one.uid in self._varying}
        differentiable = {value.uid for value in (*operands.values(), o, stats) if value}
        differentiable |= {*captured, *(one.uid for one in forward.masks)}
        differentiable |= (
            {one.uid for one in forward.mask_mod.inputs} if forward.mask_mod else set()
        )
        for uid in {*gradients, *self._varying.intersection(operation.input_uids)} - differentiable:
            name = builder.values[uid].name
            refuse(f"no gradient passes through attention's tensor {name!r}", _UNSUPPORTED)
        kinds = [option for option in forward.options if option in ("paged", "scaled")]
        if any(value.ragged_offset for value in forward.tensors.values()):
            kinds.append("ragged")
        if kinds:
            refuse(f"no gradient passes through {' or '.join(kinds)} attention", _UNSUPPORTED)

        if stats is None:
            stats = builder.temporary(promote([q.data_type]), (*q.dims[:3], 1))
            outputs, problem = (*operation.outputs, stats), attrs.evolve(forward, stats=stats)
            with_stats = Attend(operation.inputs, outputs, problem, origin=operation.origin)
            builder.operations[position] = with_stats
        do, dstats = gradients.get(o.uid, constant(0.0)), gradients.get(stats.uid)
        if do.data_type is not q.data_type or do.is_pass_by_value:
            do = builder.add(copy(do, builder.temporary(q.data_type, o.dims, o.strides)))

        varying = {port: one for port, one in operands.items() if one and one.uid in self._varying}

        def sums_for(value: TensorSpec) -> TensorSpec:
            return builder.temporary(promote([value.data_type]), value.dims)

        dcaptured = tuple((value, sums_for(value)) for value in captured.values())
        results = {  # The kernels give dQ, dK and dV, even if some are not needed.
            f"d{port}": sums_for(value)
            if port == "alibi_slopes"
            else builder.temporary(value.data_type, value.dims)
            for port, value in operands.items()
            if value and (port in varying or port in ("q", "k", "v"))
        }
        fields = {name: getattr(forward, name) for name in attrs.fields_dict(Attention)}
        fields.update(results)
        if isinstance(forward.dropout, RandomDropout):
            fields["dropout"] = attrs.evolve(forward.dropout, dump=None)
        backward = AttentionBackward(
            **fields,
            do=do,
            stats=stats,
            dstats=dstats,
            dcaptured=dcaptured,
            deterministic=self._is_deterministic,
        )
        inputs = (*operation.inputs, *(value for value in (o, do, stats, dstats) if value))
        builder.add(Attend(inputs, (*results.values(), *(sums for _, sums in dcaptured)), backward))
        yield from dcaptured
        for port, value in varying.items():  # Attention holds a bias with rank 4.
            yield value, builder.reshape(results[f"d{port}"], builder.values[value.uid].dims)
