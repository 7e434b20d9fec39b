"""Which results of a region can be written over a tensor that the same step reads last.

That tensor is the result's *donor*. The gradient of a model's logits, for one, then takes the place
of the logits, and the two never need memory together.
"""

from collections.abc import Collection, Sequence

from hipdnn_py.ir.chain import Chain
from hipdnn_py.ir.problems import Contraction, Rows
from hipdnn_py.ir.sizes import Sizes, estimated
from hipdnn_py.ir.values import FULL_ALIGNMENT, TensorSpec
from hipdnn_py.passes.fusion.group import Group
from hipdnn_py.passes.fusion.schedule import Schedule

_FEWEST_BYTES = 2**24  # A smaller tensor is not worth the host time of checking who holds it.


def find_donors(schedule: Schedule, saved: Collection[int], sizes: Sizes) -> dict[int, int]:
    """The uid of each result's donor. Of the region's inputs, only `saved` ones can be donors."""
    tensors, donors = schedule.tensors, dict[int, int]()
    returned = {*map(schedule.owner, schedule.function.outputs)}
    candidates = {*schedule.written_at, *saved} - returned
    for position, group in enumerate(schedule.groups):
        for result in map(schedule.owner, _may_take_donors(group)):
            if estimated(tensors[result].span_bytes) < _FEWEST_BYTES:
                continue
            for donor in map(schedule.owner, group.inputs):
                if (
                    donor in candidates
                    and schedule.last_read_at[donor] == position == schedule.written_at[result]
                    and _has_room_for(tensors[donor], tensors[result])
                    and not schedule.why_not_overwritten(donor, result, sizes, same_addresses=True)
                ):
                    donors[result] = donor
                    candidates.remove(donor)
                    break
    return donors


def _may_take_donors(group: Group) -> Sequence[int]:
    """With two results, one could be stored before another thread has read for the other."""
    problem = group.problem
    if isinstance(problem, Rows) and _has_one_layout(problem.body):
        return [write.tensor.uid for write in problem.body.writes]
    # A product's statistics do not count, since they follow from its result alone.
    count = len(problem.epilogue.writes if isinstance(problem, Contraction) else group.outputs)
    return group.outputs[:1] if count == 1 else ()


def _has_one_layout(body: Chain) -> bool:
    """Then one thread reads and writes an element of all its large tensors."""
    large = [tensor for tensor in body.tensors if tensor.dims == body.dims]
    forms = {(one.torch_type.itemsize, one.strides, one.alignment) for one in large}
    return len(forms) == 1 and not any(read.samplings for read in body.reads)


def _has_room_for(donor: TensorSpec, result: TensorSpec) -> bool:
    """Their dims may differ, where the step sees one of them through a reshape."""
    is_alike = (donor.data_type, donor.span_bytes) == (result.data_type, result.span_bytes)
    return is_alike and donor.alignment == FULL_ALIGNMENT
