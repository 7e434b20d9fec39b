"""The backward pass on FP8 tensors with scale factors, as a 16-bit one between pointwise ops.

FP8 widens to bfloat16 exactly, so the kernels get the stored values, and only the scores' factors.
Every gradient is linear in dO and in V, so the other factors can wait until the end.
"""

from collections.abc import Mapping, Sequence

import attrs

from hipdnn_py.dtypes import FP8_TYPES, DataType
from hipdnn_py.ir.attention import AttentionBackward, Scaling
from hipdnn_py.ir.builder import Builder
from hipdnn_py.ir.primitives import Attend, Combine, constant
from hipdnn_py.ir.tracing import Traced, Tracer
from hipdnn_py.ir.values import TensorSpec

_OF_DS = ("descale_do", "descale_v")
_OF_DS_PRODUCTS = (*_OF_DS, "scale_dp", "descale_dp")
# For each gradient, the factors that give it its true magnitude.
_FACTORS = {
    "dq": (*_OF_DS_PRODUCTS, "descale_k"),
    "dk": (*_OF_DS_PRODUCTS, "descale_q"),
    "dv": ("descale_do", "scale_s", "descale_s"),
    "dsink": _OF_DS,
}
FACTOR_PORTS = (
    *("descale_q", "descale_k", "descale_v", "descale_o", "descale_do", "descale_s", "descale_dp"),
    *("scale_s", "scale_dq", "scale_dk", "scale_dv", "scale_dp"),
)
AMAX_PORTS = ("amax_dq", "amax_dk", "amax_dv", "amax_dp")


def add_scaled_backward(
    builder: Builder,
    problem: AttentionBackward,
    inputs: Sequence[TensorSpec],
    specs: Mapping[str, TensorSpec],
) -> None:
    m = Tracer(builder)

    def times(value: TensorSpec, ports: Sequence[str]) -> Traced:
        result = m.of(builder.cast(value, DataType.FLOAT))
        for port in ports:
            result = result * m.of(specs[port]) if port in specs else result
        return result

    widened = {
        port: builder.cast(one, DataType.BFLOAT16) if one.data_type in FP8_TYPES else one
        for port, one in problem.operands.items()
    }
    o = times(problem.o, ["descale_o"])  # It must be in the units of V.
    widened["o"] = (o / m.of(specs["descale_v"]) if "descale_v" in specs else o).value
    wanted = {port: getattr(problem, port) for port in _FACTORS if getattr(problem, port)}
    sums = {port: builder.temporary(DataType.FLOAT, one.dims) for port, one in wanted.items()}
    amax_ds = builder.temporary(DataType.FLOAT, [1] * 4) if "amax_dp" in specs else None
    of_scores = tuple(specs[port] for port in ("descale_q", "descale_k") if port in specs)
    scaling = Scaling(of_scores, amax_ds=amax_ds)
    unscaled = attrs.evolve(problem, **widened, **sums, scaling=scaling)  # type: ignore[arg-type]
    results = (*sums.values(), *scaling.amaxes)
    builder.add(Attend(tuple(dict.fromkeys((*inputs, *widened.values()))), results, unscaled))

    for port, total in sums.items():
        gradient = times(total, _FACTORS[port])
        if amax := specs.get(f"amax_{port}"):
            m.write(m.reduce(m.abs(gradient), Combine.MAX, amax.dims), amax)
        m.write(times(gradient.value, [f"scale_{port}"]), wanted[port])
    if amax_ds:
        scale = constant(problem.scale) if isinstance(problem.scale, float) else problem.scale
        m.write(m.abs(times(amax_ds, _OF_DS) * m.of(scale)), specs["amax_dp"])
