"""What each rank of `test_distributed.py` runs. All ranks draw the same tensors."""

import datetime
import functools

import pytest
import torch
import torch.distributed as distributed
from torch.distributed import _functional_collectives as collectives
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.debug import CommDebugMode
from torch.distributed.tensor.experimental import _attention as pytorch_ring

from hipdnn_py import Graph, HipdnnError
from hipdnn_py.pytorch import (
    as_function,
    context_parallel_attention,
    gather_sequence,
    packed_attention,
    plans,
    shard_sequence,
)
from hipdnn_py.pytorch import scaled_dot_product_attention as attention


def leaves(*all_dims):
    return [torch.randn(dims, dtype=torch.float64, requires_grad=True) for dims in all_dims]


def context_parallel(is_causal, group=None):
    *whole, do = leaves((2, 4, 24, 8), (2, 2, 24, 8), (2, 2, 24, 6), (2, 4, 24, 6))
    o = torch.nn.functional.scaled_dot_product_attention(
        *whole, None, 0, is_causal, enable_gqa=True
    )
    expected = [o, *torch.autograd.grad(o, whole, do)]
    *own, do = (shard_sequence(t, 2, group).detach().requires_grad_() for t in (*whole, do))
    o = context_parallel_attention(*own, is_causal=is_causal, group=group)
    found = [gather_sequence(t, 2, group) for t in (o, *torch.autograd.grad(o, own, do))]
    torch.testing.assert_close(found, expected)


def causal_work_is_balanced():
    scores, forward = [], plans.forward

    def counting(inputs, options):
        scores.append(inputs.q.shape[2] * inputs.k.shape[2] / (2 if options.right == 0 else 1))
        return forward(inputs, options)

    plans.forward, (x,) = counting, leaves((1, 1, 8, 4))
    context_parallel_attention(x, x, x, is_causal=True)
    plans.forward = forward
    assert scores == [32] * distributed.get_world_size()


def ring_dropout_has_one_mask_in_both_passes():
    """O is linear in V, so <O, dO> is <V, dV>."""
    q, k, v, do = leaves(*[(1, 2, 8, 4)] * 4)
    o = context_parallel_attention(q, k, v, dropout_p=0.5, is_causal=True)
    difference = ((o * do).sum() - (v * torch.autograd.grad(o, v, do)[0]).sum()).detach()
    distributed.all_reduce(difference)
    assert abs(difference) < 1e-9
    assert not torch.allclose(o, context_parallel_attention(q, k, v, is_causal=True))


def sharded(mesh, placements, kv_heads=4, is_local=True, compiles=False, **options):
    *whole, do = leaves(*((4, h, 6, 8) for h in (8, kv_heads, kv_heads)), (8, 6, 6), (4, 8, 6, 8))
    attend = functools.partial(attention, is_causal=True, enable_gqa=True, **options)
    o = attend(*whole)
    expected = [o, *torch.autograd.grad(o, whole, do)]
    everywhere = [Replicate()] * mesh.ndim
    layouts = placements, *[placements if kv_heads > 2 else everywhere] * 2, everywhere, placements
    *shards, do = (
        distribute_tensor(tensor.detach(), mesh, layout).requires_grad_()
        for tensor, layout in zip((*whole, do), layouts, strict=True)
    )
    with CommDebugMode() as messages:
        o = attend(*shards)
    if compiles:
        o = torch.compile(attend, fullgraph=True, backend="aot_eager")(*shards)
    assert not is_local or (messages.get_total_counts() == 0 and [*o.placements] == placements)
    found = [t.full_tensor() for t in (o, *torch.autograd.grad(o, shards, do))]
    torch.testing.assert_close(found, expected)


def shards_drop_different_weights(mesh):
    x = distribute_tensor(torch.randn(8, 4).expand(mesh.size(), 1, 8, 4), mesh, [Shard(0)])
    o = attention(x, x, x, dropout_p=0.5).full_tensor()
    assert not torch.equal(o[0], o[1])


def ranks_that_differ_all_get_an_error():
    (x,) = leaves((1, 2, 8, 4))
    is_last = distributed.get_rank() == distributed.get_world_size() - 1
    for q, k, v in (
        (x, x[:, :, :4], x[:, :, :4]),
        (x, x.view(2, 1, 8, 4), x),
        (x, x, x[..., :2]),
        (x[0], x, x),
        (x[:, :, :6], x, x),
        (x.float(), x.float(), x.float()),
    ):
        with pytest.raises(HipdnnError, match="the ranks must agree"):
            context_parallel_attention(*((q, k, v) if is_last else (x, x, x)), is_causal=True)
    with pytest.raises(HipdnnError, match=r"has \[1, 2, 4, 4\]"):
        gather_sequence(x[:, :, :4] if is_last else x, 2)
    q = x[:, :, :3] if is_last else x
    torch.testing.assert_close(context_parallel_attention(q, x, x), attention(q, x, x))


def keys_and_values_from_other_ranks(mesh):
    """With a plain query. Every rank has the same share of the ring, which changes no softmax."""
    q, k, v, do = leaves(*[(4, 4, 4, 8)] * 4)
    o = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    expected = [o, *torch.autograd.grad(o, (q, k, v), do)]

    graph = Graph(io_data_type=torch.float64)
    inputs = [graph.tensor_like(q) for _ in range(3)]
    output = graph.sdpa(*inputs)[0].set_output(True)
    graph.build()

    def execute(*buffers):
        return graph.execute(dict(zip(inputs, buffers, strict=True)))[output]

    functions = attention, as_function(graph, inputs, output), context_parallel_attention
    for function in (*functions, execute):
        own = (tensor.detach().chunk(mesh.size())[mesh.get_rank()] for tensor in (k, v))
        gathered = [collectives.all_gather_tensor(part, 0, mesh) for part in own]
        torch.testing.assert_close(function(q, *gathered), o)
        for placement in (Replicate(), Shard(1)):
            shards = [distribute_tensor(tensor, mesh, [placement]) for tensor in (k, v)]
            found = function(q, *shards)
            assert type(found) is torch.Tensor
            torch.testing.assert_close(found, o)
            if function is not execute:
                dq, dk, dv = torch.autograd.grad(found, (q, *shards), do)
                torch.testing.assert_close([dq, dk.full_tensor(), dv.full_tensor()], expected[1:])

    def spread(tensor, placement):
        return distribute_tensor(tensor.detach(), mesh, [placement])

    pack = dict(zip(inputs, (q, k, v), strict=True))
    graph.execute(pack | {output: (written := spread(do.clone(), Replicate()))})
    torch.testing.assert_close(written.to_local(), o)
    with pytest.raises(HipdnnError, match="must be replicated"):
        graph.execute(pack | {output: spread(do, Shard(0))})
    found = context_parallel_attention(spread(q, Shard(1)), k, v)
    torch.testing.assert_close(found.full_tensor(), o)
    with pytest.raises(HipdnnError, match="key is a DTensor that is sharded by token"):
        context_parallel_attention(q, spread(k, Shard(2)), v)


def the_ring_of_pytorch_is_refused(mesh):
    x, starts = torch.randn(1, 2, 16, 8), torch.tensor([0, 2], dtype=torch.int32)
    compiled = torch.compile(lambda x: attention(x, x, x), backend="eager")
    with pytorch_ring.context_parallel(mesh, buffers=[x], buffer_seq_dims=[2]):
        share = x.clone()
    compiled(share)
    with pytorch_ring.context_parallel(mesh, buffers=[x], buffer_seq_dims=[2]):
        for call in (
            lambda: attention(x, x, x),
            lambda: compiled(share),
            lambda: packed_attention(x[0], x[0], x[0], starts, starts),
        ):
            with pytest.raises(HipdnnError, match="context_parallel is active"):
                call()
    # Its other form wraps a module's inputs as DTensors, and leaves the function alone.
    shards = distribute_tensor(x, mesh, [Shard(2)])
    pytorch_ring._enable_context_parallel_dispatcher()
    with pytest.raises(HipdnnError, match="context_parallel is active"):
        attention(shards, shards, shards, is_causal=True)
    pytorch_ring._disable_context_parallel_dispatcher()
    torch.testing.assert_close(attention(shards, shards, shards).full_tensor(), attention(x, x, x))


def by_head(graph, scores):
    return graph.mul(scores, graph.gen_index(scores, 1))


def run_rank(rank, ranks, meeting_place):
    distributed.init_process_group(
        "gloo", meeting_place.as_uri(), datetime.timedelta(minutes=3), world_size=ranks, rank=rank
    )
    torch.manual_seed(0)
    line, grid = init_device_mesh("cpu", (ranks,)), init_device_mesh("cpu", (2, ranks // 2))
    context_parallel(is_causal=False)
    context_parallel(is_causal=True)
    context_parallel(is_causal=True, group=grid.get_group(1))
    causal_work_is_balanced()
    ring_dropout_has_one_mask_in_both_passes()
    sharded(line, [Shard(0)], soft_cap=2.0)
    sharded(line, [Shard(1)], alibi=True, sinks=torch.randn(8))
    sharded(line, [Shard(1)], kv_heads=1)
    sharded(line, [Shard(1)], kv_heads=2, is_local=ranks == 2)
    sharded(line, [Shard(1)], is_local=False, score_mod=by_head)
    sharded(line, [Shard(2)], is_local=False)
    sharded(grid, [Shard(0), Shard(1)], compiles=True)
    shards_drop_different_weights(line)
    ranks_that_differ_all_get_an_error()
    keys_and_values_from_other_ranks(line)
    the_ring_of_pytorch_is_refused(line)
    distributed.destroy_process_group()
