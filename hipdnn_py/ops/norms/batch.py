"""Batch norm: in training, in inference, and backward."""

import attrs
from typing_extensions import Self

from hipdnn_py.dtypes import DataType
from hipdnn_py.errors import ErrorCode, require
from hipdnn_py.ir import sizes
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Combine
from hipdnn_py.ir.tracing import Tracer
from hipdnn_py.ops.attributes import GraphAttributes, Input, Inputs, Output, as_constant
from hipdnn_py.ops.base import NodeType, found_dims
from hipdnn_py.ops.norms import formulas
from hipdnn_py.ops.norms.base import (
    BackwardNormNode,
    C,
    CentredNormBackwardAttributes,
    CommonNormAttributes,
    ForwardNormNode,
    NormAttributes,
    NormNode,
    channel_dims,
)
from hipdnn_py.ops.norms.formulas import Backward, Statistics
from hipdnn_py.tensor import TensorAttributes

# Each running statistic's port before the step, and its port after it.
_RUNNING = {
    "prev_running_mean": "next_running_mean",
    "prev_running_variance": "next_running_variance",
}


@attrs.define(kw_only=True)
class BatchnormAttributes(NormAttributes):
    """The ports and options of `Graph.batchnorm`.

    Attributes:
        mean: Each channel's mean over the batch.
        prev_running_mean: The running mean before this step.
        prev_running_variance: The running variance before this step.
        momentum: The weight of this batch in the running statistics.
        next_running_mean: The running mean after this step. It may share the buffer of the old one.
        next_running_variance: The same for the variance. As in PyTorch, it takes the unbiased one.
        peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented.
    """

    mean: Output = None
    prev_running_mean: Input = None
    prev_running_variance: Input = None
    momentum: Input = attrs.field(default=None, converter=as_constant)
    next_running_mean: Output = None
    next_running_variance: Output = None
    peer_stats: Inputs = ()

    def set_previous_running_stats(
        self, mean: TensorAttributes, variance: TensorAttributes, momentum: TensorAttributes | float
    ) -> Self:
        """Sets the three inputs that the running statistics need, and returns self."""
        self.prev_running_mean, self.prev_running_variance = mean, variance
        self.momentum = as_constant(momentum)
        return self


@attrs.define(kw_only=True)
class BatchnormBackwardAttributes(CentredNormBackwardAttributes):
    """The ports and options of `Graph.batchnorm_backward`.

    Attributes:
        peer_stats: hipDNN's buffers for statistics across GPUs, which are not implemented.
    """

    peer_stats: Inputs = ()


@attrs.define(kw_only=True)
class _InferenceAttributes(CommonNormAttributes):
    """What both forms of inference have.

    Attributes:
        mean: Each channel's running mean.
        bias: What is added last.
        y: The result.
    """

    mean: Input = None
    bias: Input = None
    y: Output = None


@attrs.define(kw_only=True)
class BatchnormInferenceAttributes(_InferenceAttributes):
    """The ports and options of `Graph.batchnorm_inference`.

    Attributes:
        inv_variance: Each channel's `1 / sqrt(variance + epsilon)`. So this op takes no epsilon.
    """

    inv_variance: Input = None


@attrs.define(kw_only=True)
class BatchnormInferenceAttributesVarianceExt(_InferenceAttributes):
    """The ports and options of `Graph.batchnorm_inference_variance_ext`.

    Attributes:
        variance: Each channel's running variance.
    """

    variance: Input = None


class _NormByChannel(NormNode[C]):
    _lowest_rank = 2

    def _parameter_dims(self, port: str, parameter: TensorAttributes) -> list[int]:
        return channel_dims(port, parameter, self._x)

    def _statistic_dims(self) -> list[int]:
        return [1, self._x.dim[1], *[1] * (len(self._x.dim) - 2)]


class _NormByBatch(_NormByChannel[C]):
    _unimplemented_fields = ("peer_stats",)

    def _check_rules(self) -> None:
        super()._check_rules()
        message = f"{found_dims('x', self._x)}; a batch norm needs over one value in each channel"
        require(self._length > 1 or not self._x.dim[1], message)


class BatchnormNode(_NormByBatch[BatchnormAttributes], ForwardNormNode[BatchnormAttributes]):
    """Normalizes each channel, which is axis 1, by its statistics over the batch.

    Returns the result, the mean, the inverse variance, and the next running mean and variance. The
    last two are None unless you give the previous ones and a momentum.
    """

    node_type = NodeType.BATCHNORM
    method = "batchnorm"
    optional_results = ("mean", "inv_variance", *_RUNNING.values())
    _needed_by_hipdnn = ("scale", "bias", "epsilon")
    _like_scale = ("scale", "bias", *_RUNNING, *_RUNNING.values())
    _scalars = ("epsilon", "momentum")

    @classmethod
    def fill_defaults(cls, attributes: BatchnormAttributes, settings: GraphAttributes) -> None:
        super().fill_defaults(attributes, settings)
        for before, after in _RUNNING.items():
            if getattr(attributes, before) is not None and getattr(attributes, after) is None:
                setattr(attributes, after, TensorAttributes(is_virtual=True))

    def _check_rules(self) -> None:
        super()._check_rules()
        needed = (*_RUNNING, "momentum", *_RUNNING.values())
        present = self._present(needed)
        missing = [port for port in needed if port not in present]
        require(
            not missing or list(present) in ([], ["momentum"]),
            f"the running statistics also need {' and '.join(missing[:3])}",
            ErrorCode.ATTRIBUTE_NOT_SET,
        )

    def _infer(self) -> None:
        ports = self.ports()
        for before, after in _RUNNING.items():
            if after in ports:  # Alike, so that they can share a buffer.
                old, new = ports[before], ports[after]
                new.set_dim(new.dim or old.dim).infer_strides()
                if new.data_type is DataType.NOT_SET:
                    new.set_data_type(old.data_type)
        super()._infer()

    def lower(self, builder: Builder) -> None:
        m = Tracer(builder)
        given, dims = self._operands(m), tuple(self._statistic_dims())
        x = given["x"]
        mean, deviation = m.reduce(x, Combine.MEAN, dims), m.reduce(x, Combine.DEVIATION, dims)
        found = Statistics(mean, formulas.inverse_of(m, [deviation], given["epsilon"]))
        self._write(m, {"mean": mean, "inv_variance": found.inverse})
        if "prev_running_mean" in given:
            unbiased = deviation * deviation * sizes.ratio(self._length, self._length - 1)
            momentum = given["momentum"]
            for (before, after), new in zip(_RUNNING.items(), (mean, unbiased), strict=True):
                self._write(m, {after: given[before] * (1.0 - momentum) + new * momentum})
        self._write(m, {"y": Backward().result(m, given, found)})


class BatchnormBackwardNode(
    _NormByBatch[BatchnormBackwardAttributes], BackwardNormNode[BatchnormBackwardAttributes]
):
    """Returns the gradients of a batch norm's input, scale and bias."""

    node_type = NodeType.BATCHNORM_BACKWARD
    method = "batchnorm_backward"


class _InferenceNode(_NormByChannel[C]):
    _like_scale = ("scale", "bias", "mean", "inv_variance", "variance")
    _statistics = ()

    def lower(self, builder: Builder) -> None:
        m = Tracer(builder)
        given = self._operands(m)
        if "variance" in given:
            given["inv_variance"] = m.rsqrt(given["variance"] + given["epsilon"])
        found = Statistics(given["mean"], given["inv_variance"])
        self._write(m, {"y": formulas.normalized(given["x"], found, given["scale"], given["bias"])})


class BatchnormInferenceNode(_InferenceNode[BatchnormInferenceAttributes]):
    """Applies a batch norm with a given mean and inverse variance."""

    node_type = NodeType.BATCHNORM_INFERENCE
    method = "batchnorm_inference"
    required_ports = ("x", "mean", "inv_variance", "scale", "bias", "y")

    def _check_rules(self) -> None:
        require(self.attributes.epsilon is None, "inv_variance has epsilon in it; give no other")
        super()._check_rules()


class BatchnormInferenceVarianceExtNode(_InferenceNode[BatchnormInferenceAttributesVarianceExt]):
    """Applies a batch norm with a given mean and variance, as PyTorch does in `eval` mode."""

    node_type = NodeType.BATCHNORM_INFERENCE_VARIANCE_EXT
    method = "batchnorm_inference_variance_ext"
    required_ports = ("x", "mean", "variance", "scale", "bias", "y")
    optional_arguments = _needed_by_hipdnn = ("epsilon",)
