"""Which results of a region can be written over a tensor that the same step reads last.

That tensor is the result's *donor*. The gradient of a model's logits, for one, then takes the place
of the logits, and the two never need memory together.
"""

from collections.abc import Collection

from hipdnn_py.ir.problems import Contraction
from hipdnn_py.ir.sizes import Sizes, estimated
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule

_FEWEST_BYTES = 2**24  # A smaller tensor is not worth the host time of checking who holds it.


def find_donors(schedule: Schedule, saved: Collection[int], sizes: Sizes) -> dict[int, int]:
    """The uid of each result's donor. Of the region's inputs, only `saved` ones can be donors."""
    tensors, donors = schedule.tensors, {}
    returned = {*map(schedule.owner, schedule.function.outputs)}
    candidates = {*schedule.written_at, *saved} - returned
    for position, group in enumerate(schedule.groups):
        # With two results, one could be stored before another thread has read for the other.
        if _count_results(group) > 1:
            continue
        result = schedule.owner(group.outputs[0])
        if estimated(tensors[result].span_bytes) < _FEWEST_BYTES:
            continue
        for donor in map(schedule.owner, group.inputs):
            if (
                donor in candidates
                and schedule.last_read_at[donor] == position == schedule.written_at[result]
                and _have_same_layout(tensors[donor], tensors[result])
                and not schedule.why_not_overwritten(donor, result, sizes, same_addresses=True)
            ):
                donors[result] = donor
    return donors


def _count_results(group: Group) -> int:
    """A product's statistics do not count, since they follow from its result alone."""
    if isinstance(group.problem, Contraction):
        return len(group.problem.epilogue.writes)
    return len(group.outputs)


def _have_same_layout(donor: TensorSpec, result: TensorSpec) -> bool:
    layouts = [(one.data_type, one.dims, one.strides) for one in (donor, result)]
    return layouts[0] == layouts[1] and donor.alignment == FULL_ALIGNMENT
