"""What the nodes of all norms share: their ports, their rules and their inference."""

import abc
import enum
import math
from typing import ClassVar, TypeVar

import attrs
from typing_extensions import Self

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import layout
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import constant
from hipdnn_py.ir.promotion import compute_type
from hipdnn_py.ir.scalar.modes import PointwiseMode
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attributes import GraphAttributes, Input, OpAttributes, Output, as_constant
from hipdnn_py.ops.base import Node, found_dims
from hipdnn_py.ops.norms import formulas
from hipdnn_py.ops.norms.formulas import Backward, Statistics
from hipdnn_py.tensor import TensorAttributes

_DEFAULT_EPSILON = 1e-5


class NormFwdPhase(enum.Enum):
    """Whether a norm also returns its statistics, which its backward node can use."""

    NOT_SET = enum.auto()
    INFERENCE = enum.auto()
    TRAINING = enum.auto()


@attrs.define(kw_only=True)
class CommonNormAttributes(OpAttributes):
    """What every norm has.

    Attributes:
        x: The tensor to normalize.
        scale: The factor of the normalized values.
        epsilon: What is added to the variance, as a number or a tensor of one element. It is 1e-5
            unless set.
    """

    x: Input = None
    scale: Input = None
    epsilon: Input = attrs.field(default=None, converter=as_constant)


@attrs.define(kw_only=True)
class NormAttributes(CommonNormAttributes):
    """What the forward norms have, if they compute their own statistics.

    Attributes:
        bias: What is added last. It has the dims of `scale`.
        y: The result.
        inv_variance: `1 / sqrt(variance + epsilon)`, with size 1 on the normalized axes.
    """

    bias: Input = None
    y: Output = None
    inv_variance: Output = None


@attrs.define(kw_only=True)
class PhasedNormAttributes(NormAttributes):
    """What the norms have that may also run without returning their statistics.

    Attributes:
        forward_phase: `TRAINING` returns the statistics too. Otherwise they are None.
    """

    forward_phase: NormFwdPhase = NormFwdPhase.NOT_SET


@attrs.define(kw_only=True)
class CentredNormAttributes(PhasedNormAttributes):
    """Those of them that subtract a mean.

    Attributes:
        mean: The mean, with size 1 on the normalized axes.
    """

    mean: Output = None


@attrs.define(kw_only=True)
class NormBackwardAttributes(CommonNormAttributes):
    """What every backward norm has.

    Attributes:
        dy: The gradient of the norm's result.
        inv_variance: From the forward node. Left out, the statistics are computed again.
        dx: The gradient of `x`.
        dscale: The gradient of `scale`.
        dbias: The gradient of the bias.
    """

    dy: Input = None
    inv_variance: Input = None
    dx: Output = None
    dscale: Output = None
    dbias: Output = None


@attrs.define(kw_only=True)
class CentredNormBackwardAttributes(NormBackwardAttributes):
    """Those of them whose norm subtracts a mean.

    Attributes:
        mean: From the forward node. Give both statistics, or neither.
    """

    mean: Input = None

    def set_saved_mean_and_inv_variance(
        self, mean: TensorAttributes, inv_variance: TensorAttributes
    ) -> Self:
        """Sets both statistics, and returns self."""
        self.mean, self.inv_variance = mean, inv_variance
        return self


C = TypeVar("C", bound=CommonNormAttributes)
F = TypeVar("F", bound=NormAttributes)
B = TypeVar("B", bound=NormBackwardAttributes)


class NormNode(Node[C]):
    """A subclass gives the dims of its statistics, and those of a scale that fits."""

    _centres: ClassVar[bool] = True
    _lowest_rank: ClassVar[int] = 1
    _needed_by_hipdnn: ClassVar[tuple[str, ...]] = ()
    _like_x: ClassVar[tuple[str, ...]] = ("y", "dy", "dx")
    _like_scale: ClassVar[tuple[str, ...]] = ("scale", "bias", "dscale", "dbias")
    _statistics: ClassVar[tuple[str, ...]] = ("mean", "inv_variance")
    _scalars: ClassVar[tuple[str, ...]] = ("epsilon",)

    @abc.abstractmethod
    def _statistic_dims(self) -> list[int]: ...

    @abc.abstractmethod
    def _parameter_dims(self, port: str, parameter: TensorAttributes) -> list[int]:
        """Its dims in the arithmetic, which have the rank of x. Raises if it does not fit."""

    @property
    def _x(self) -> TensorAttributes:
        return self.ports()["x"]

    @property
    def _length(self) -> int:
        """How many elements share one statistic."""
        pairs = zip(self._x.dim, self._statistic_dims(), strict=True)
        return math.prod(size // max(kept, 1) for size, kept in pairs)

    def _present(self, ports: tuple[str, ...]) -> dict[str, TensorAttributes]:
        return {port: tensor for port, tensor in self.ports().items() if port in ports}

    def _check_rules(self) -> None:
        is_strict, x = self.graph_attributes.strict_hipdnn, self._x
        for port in self._needed_by_hipdnn if is_strict else ():
            is_set = getattr(self.attributes, port) not in (None, NormFwdPhase.NOT_SET)
            require(is_set, f"{port} is not set", ErrorCode.ATTRIBUTE_NOT_SET)
        rank = self._lowest_rank
        require(len(x.dim) >= rank, f"{found_dims('x', x)}; it needs at least {rank} axes")
        for port, scalar in self._present(self._scalars).items():
            require(scalar.dim, f"{port} has no dims", ErrorCode.ATTRIBUTE_NOT_SET)
            require(scalar.get_volume() == 1, f"{found_dims(port, scalar)}; it needs one element")
            require(scalar.is_pass_by_value or not is_strict, f"{port} must be pass-by-value")
            require((scalar.value or 0) >= 0, f"{port} is {scalar.value}; it cannot be negative")
        for port, tensor in self._present(self._like_x).items():
            require(tensor.dim in ([], x.dim), f"{found_dims(port, tensor)}; x has {x.dim}")

        parameters = {port: t for port, t in self._present(self._like_scale).items() if t.dim}
        taken = [self._parameter_dims(port, tensor) for port, tensor in parameters.items()]
        are_alike = all(dims == taken[0] for dims in taken)
        require(are_alike, f"{self._found(*parameters)}; they must be the same")
        dims = self._statistic_dims()
        for port, tensor in self._present(self._statistics).items():
            require(tensor.dim in ([], dims), f"{found_dims(port, tensor)}; it needs {dims}")
        has_terms = x.get_volume() > 0 or 0 in dims
        require(has_terms, f"{found_dims('x', x)}; there is nothing to take statistics of")

    def _infer(self) -> None:
        x, inputs = self._x, self.inputs()
        for port, tensor in self.outputs().items():
            if port in self._like_x:
                tensor.set_dim(x.dim).infer_strides(x.stride)
            elif port in self._like_scale:
                tensor.set_dim(tensor.dim or inputs["scale"].dim).infer_strides()
            elif port in self._statistics:
                tensor.set_dim(self._statistic_dims()).infer_strides(x.stride)
                if tensor.data_type is DataType.NOT_SET:  # Sixteen bits would spoil a gradient.
                    is_double = x.data_type is DataType.DOUBLE
                    tensor.set_data_type(DataType.DOUBLE if is_double else DataType.FLOAT)

    def _operands(self, m: Tracer) -> dict[str, Traced]:
        """The inputs by port, in the type of the arithmetic and ready to broadcast against x."""
        specs = self._specs()
        inputs = {port: specs[port] for port in self.inputs()}
        result = next(spec for port, spec in specs.items() if port in ("y", "dx"))
        stated = self.attributes.compute_data_type
        tensors = [spec for port, spec in inputs.items() if port not in self._scalars]
        data_type = compute_type(tensors, stated, result.data_type, is_exact=False)

        def operand(port: str, spec: TensorSpec) -> Traced:
            if port in self._like_scale:
                spec = m.builder.reshape(spec, self._parameter_dims(port, self.ports()[port]))
            elif port in self._scalars:
                spec = m.builder.scalar(spec, len(self._x.dim))
            return m.of(m.builder.map(PointwiseMode.IDENTITY, spec, data_type=data_type))

        inputs.setdefault("epsilon", constant(_DEFAULT_EPSILON))
        return {port: operand(port, spec) for port, spec in inputs.items()}

    def _write(self, m: Tracer, results: dict[str, Traced | None]) -> None:
        for port, spec in self._specs().items():
            if (result := results.get(port)) is not None:
                m.write(result, spec)


class ForwardNormNode(NormNode[F]):
    required_ports = ("x", "y")
    optional_arguments: ClassVar[tuple[str, ...]] = ("scale", "bias")
    optional_results: ClassVar[tuple[str, ...]] = ("mean", "inv_variance")

    @classmethod
    def fill_defaults(cls, attributes: F, settings: GraphAttributes) -> None:
        if getattr(attributes, "forward_phase", NormFwdPhase.TRAINING) is NormFwdPhase.TRAINING:
            for port in cls._statistics:
                if getattr(attributes, port) is None:
                    setattr(attributes, port, TensorAttributes(is_virtual=True))

    def lower(self, builder: Builder) -> None:
        m = Tracer(builder)
        given, dims = self._operands(m), tuple(self._statistic_dims())
        found = formulas.statistics(m, given["x"], dims, given["epsilon"], centres=self._centres)
        self._write(m, {"mean": found.mean, "inv_variance": found.inverse})
        self._write(m, {"y": Backward().result(m, given, found)})


class BackwardNormNode(NormNode[B]):
    required_ports: ClassVar[tuple[str, ...]] = ("dy", "x", "scale", "dx", "dscale", "dbias")

    def _check_rules(self) -> None:
        require(
            len(self._present(self._statistics)) in (0, len(self._statistics)),
            "mean and inv_variance go together; give both, or neither",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )
        super()._check_rules()

    def lower(self, builder: Builder) -> None:
        m = Tracer(builder)
        if not self._x.get_volume():  # The sums over an empty batch.
            self._write(m, dict.fromkeys(("dscale", "dbias"), m.of(constant(0.0))))
            return
        given = self._operands(m)
        x, dims = given["x"], tuple(self._statistic_dims())
        if "inv_variance" in given:
            found = Statistics(given.get("mean"), given["inv_variance"])
        else:
            found = formulas.statistics(m, x, dims, given["epsilon"], centres=self._centres)
        dx, dscale, dbias, _ = Backward().gradients(m, given["dy"], x, given["scale"], found)
        self._write(m, {"dx": dx, "dscale": dscale, "dbias": dbias})


def channel_dims(port: str, parameter: TensorAttributes, x: TensorAttributes) -> list[int]:
    """For a tensor with a value for each channel of x, as hipDNN or as PyTorch shapes it."""
    dims = [1, x.dim[1], *[1] * (len(x.dim) - 2)]
    require(
        parameter.dim in (dims, [x.dim[1]]),
        f"{found_dims(port, parameter)}; for x's channels it needs {dims} or [{x.dim[1]}]",
    )
    return dims


def padded_dims(port: str, parameter: TensorAttributes, x: TensorAttributes) -> list[int]:
    """For a tensor that broadcasts to x."""
    require(
        layout.broadcasts_to(parameter.dim, x.dim),
        f"{found_dims(port, parameter)}; it must broadcast to x's {x.dim}",
    )
    return [1] * (len(x.dim) - len(parameter.dim)) + parameter.dim
