"""The backward pass on FP8 tensors with scale factors.

The kernels work on the stored values. Every gradient is linear in dO and in V, so only the scores'
factors apply at once, and the others wait until a gradient is stored.
"""

import functools
import operator
from collections.abc import Sequence

import attrs

from hipdnn_py.dtypes import DataType
from hipdnn_py.ir.attention import AttentionBackward, ResultScaling, Scaling
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Attend, constant
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec
from hipdnn_py.ops.attention.lowering import SCORE_FACTORS, Specs, present

_OF_DS = ("descale_do", "descale_v")
_OF_DS_PRODUCTS = (*_OF_DS, "scale_dp", "descale_dp")
# For each gradient, the factors that give it its true magnitude.
_FACTORS = {
    "dq": (*_OF_DS_PRODUCTS, "descale_k"),
    "dk": (*_OF_DS_PRODUCTS, "descale_q"),
    "dv": ("descale_do", "scale_s", "descale_s"),
}
FACTOR_PORTS = (
    *("descale_q", "descale_k", "descale_v", "descale_o", "descale_do", "descale_s", "descale_dp"),
    *("scale_s", "scale_dq", "scale_dk", "scale_dv", "scale_dp"),
)
AMAX_PORTS = ("amax_dq", "amax_dk", "amax_dv", "amax_dp")


def add_scaled_backward(
    builder: Builder, problem: AttentionBackward, inputs: Sequence[TensorSpec], specs: Specs
) -> None:
    m = Tracer(builder)

    def times(value: TensorSpec, factors: Sequence[TensorSpec]) -> Traced:
        return functools.reduce(operator.mul, map(m.of, factors), m.of(value))

    of_delta = present(specs, "descale_o")
    if descale_v := specs.get("descale_v"):
        descale_v = builder.cast(descale_v, DataType.FLOAT)
        of_delta += ((1.0 / m.of(descale_v)).value,)
    # These two are tiny, so they get their factors afterwards.
    dsink = problem.dsink and builder.temporary(DataType.FLOAT, problem.dsink.dims)
    amax_ds = builder.temporary(DataType.FLOAT, [1] * 4) if "amax_dp" in specs else None
    scaling = Scaling(
        of_scores=present(specs, *SCORE_FACTORS),
        of_delta=of_delta,
        dq=_of_gradient("dq", specs),
        dk=_of_gradient("dk", specs),
        dv=_of_gradient("dv", specs),
        amax_ds=amax_ds,
    )
    read = tuple(dict.fromkeys((*inputs, *of_delta)))
    written = (problem.dq, problem.dk, problem.dv, *filter(None, [dsink]), *scaling.amaxes)
    builder.add(Attend(read, written, attrs.evolve(problem, dsink=dsink, scaling=scaling)))

    of_ds = present(specs, *_OF_DS)
    if dsink and problem.dsink:
        m.write(times(dsink, of_ds), problem.dsink)
    if amax_ds:
        scale = constant(problem.scale) if isinstance(problem.scale, float) else problem.scale
        m.write(m.abs(times(amax_ds, (*of_ds, scale))), specs["amax_dp"])


def _of_gradient(port: str, specs: Specs) -> ResultScaling:
    return ResultScaling(
        before_amax=present(specs, *_FACTORS[port]),
        amax=specs.get(f"amax_{port}"),
        after_amax=present(specs, f"scale_{port}"),
    )
