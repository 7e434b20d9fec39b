"""Tensor declarations and stride arithmetic."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hipdnn_py import DataType, ErrorCode, Graph, GraphAttributes, HipdnnError, Tensor
from hipdnn_py.ir import layout


def test_a_new_tensor_is_blank():
    tensor = Tensor()
    assert (tensor.get_dim(), tensor.get_stride(), tensor.get_name()) == ([], [], "")
    assert (tensor.get_uid(), tensor.has_uid(), tensor.get_alignment()) == (0, False, 16)
    assert tensor.get_data_type() is DataType.NOT_SET
    assert not tensor.get_is_virtual()
    assert tensor != Tensor()


def test_uid_zero_is_a_uid():
    tensor = Tensor()
    assert tensor.set_uid(0) is tensor
    assert tensor.has_uid()
    assert not tensor.clear_uid().has_uid()


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({}, ErrorCode.OK),
        ({"data_type": DataType.NOT_SET}, ErrorCode.ATTRIBUTE_NOT_SET),
        ({"is_virtual": True, "is_pass_by_value": True}, ErrorCode.INVALID_VALUE),
        ({"stride": [1]}, ErrorCode.INVALID_VALUE),
        ({"dim": [], "stride": []}, ErrorCode.ATTRIBUTE_NOT_SET),
        ({"dim": [2, 0]}, ErrorCode.INVALID_VALUE),
        ({"alignment": 0}, ErrorCode.INVALID_VALUE),
        ({"ragged_offset_multiplier": 2}, ErrorCode.INVALID_VALUE),
    ],
    ids=str,
)
def test_validate(changes, code):
    fields = {"dim": [2, 3], "stride": [3, 1], "data_type": DataType.HALF} | changes
    assert Tensor(**fields).validate().get_code() is code


def test_types_come_from_the_context_only_where_unset():
    context = GraphAttributes(io_data_type=torch.half, intermediate_data_type=torch.float)
    assert Tensor().fill_from_context(context).data_type is DataType.HALF
    assert Tensor(is_virtual=True).fill_from_context(context).data_type is DataType.FLOAT
    assert Tensor(data_type=torch.int8).fill_from_context(context).data_type is DataType.INT8
    filled = GraphAttributes(io_data_type=torch.int8).fill_missing_properties(context)
    assert (filled.io_data_type, filled.intermediate_data_type) == (DataType.INT8, DataType.FLOAT)


@pytest.mark.parametrize(
    ("value", "data_type"), [(True, DataType.BOOLEAN), (3, DataType.INT64), (0.5, DataType.FLOAT)]
)
def test_a_constant_takes_its_value_type(value, data_type):
    tensor = Tensor().set_value(value)
    assert (tensor.data_type, tensor.dim, tensor.stride) == (data_type, [1], [1])
    assert tensor.get_has_compile_time_constant()
    assert tensor.set_as_runtime_parameter().get_is_runtime_pass_by_value()


@pytest.mark.parametrize(
    ("tensor", "value", "failure"),
    [
        (Tensor(dim=[2]), 1.0, ValueError),
        (Tensor(data_type=DataType.UINT8), 256, ValueError),
        (Tensor(data_type=DataType.INT32), 1.5, ValueError),
        (Tensor(data_type=DataType.INT32), float("inf"), ValueError),
        (Tensor(data_type=DataType.FP8_E4M3), 1.0, ValueError),
        (Tensor(), "1", TypeError),
    ],
)
def test_bad_constants(tensor, value, failure):
    with pytest.raises(failure):
        tensor.set_value(value)


def test_copies():
    original = Graph.tensor(torch.Size([2, 3]), data_type=torch.half, name="x", uid=7)
    assert original.stride == [3, 1]
    copy, like = Graph.tensor(original), Graph.tensor_like(original)
    assert (copy.name, copy.uid, copy.dim) == ("x", 7, [2, 3])
    assert (like.name, like.has_uid(), like.data_type) == ("", False, DataType.HALF)
    assert copy.dim is not original.dim


def test_tensor_like_takes_dlpack():
    tensor = Graph.tensor_like(np.zeros((2, 3), np.float32).T)
    assert (tensor.dim, tensor.stride, tensor.data_type) == ([3, 2], [1, 3], DataType.FLOAT)


@pytest.mark.parametrize(
    ("template", "fragment"),
    [
        ([1, 2], "of type list"),
        (np.zeros(3)[::-1], "negative stride"),
        (torch.zeros(2, dtype=torch.complex64), "complex64"),
        (torch.eye(2).to_sparse(), "sparse"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_tensor_like_refuses(template, fragment):
    with pytest.raises(HipdnnError, match=fragment):
        Graph.tensor_like(template)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 12)), min_size=1, max_size=4))
def test_self_overlap_is_exact(axes):
    dims, strides = zip(*axes, strict=True)
    offsets = [np.dot(index, strides) for index in itertools.product(*map(range, dims))]
    assert layout.overlaps_itself(dims, strides) == (len(set(offsets)) < len(offsets))
