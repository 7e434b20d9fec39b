"""Builds for GPUs that need not be there. Runs in a process where Triton is not interpreting."""

import gc
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import torch

from hipdnn_py import DataType, Graph, HipdnnError, ReductionMode, Size, Tensor
from tests.support import families, sized_models
from tests.support.harness import Passes, graph_of


def build_for(arch, graph):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)  # No giving way to a slower kernel.
        graph.build(target=arch)
    assert all(key.arch == arch for key in graph.kernels)
    return graph


def build(arch, q, k=None, v=None, *, dtype=torch.bfloat16, backward=True, **options):
    """Attention on tensors of these dims, as one graph."""
    graph = Graph(io_data_type=dtype, intermediate_data_type=dtype)
    q, k, v = (graph.tensor(dims) for dims in (q, k or q, v or k or q))
    o, stats = graph.sdpa(q, k, v, generate_stats=True, **options)
    outputs = [o, stats]
    if backward:
        do = graph.tensor([*q.dim[:3], v.dim[3]])
        outputs += graph.sdpa_backward(q, k, v, o, do, stats, **options)
    for output in outputs:
        output.set_output(True)
    return build_for(arch, graph)


def compiled_launches(graph):
    """The identifier and Triton's compiled kernel of each launch."""
    from hipdnn_triton.runtime.launch import compiled

    plan = graph.plan
    launches = [launch for choice in plan.choices for launch in choice.step.launches]
    pairs = zip(graph.kernels, launches, strict=True)
    return [(key.identifier, compiled(launch, plan.target)) for key, launch in pairs]


def kernels(arch, *dims, **options):
    """The identifier and shared memory of each launch."""
    found = compiled_launches(build(arch, *dims, **options))
    return {name: kernel.metadata.shared for name, kernel in found}


def negations_before_extremes(dtype):
    """How often the PTX of `max(max(a, -b), c)` negates, in the form that ptxas drops and not."""
    graph = Graph(io_data_type=dtype)
    a, b, c = (graph.tensor([4096]) for _ in range(3))
    graph.max(graph.max(a, graph.neg(b)), c).set_output(True)
    ((_, kernel),) = compiled_launches(build_for("sm_90", graph))
    return kernel.asm["ptx"].count("neg.s"), kernel.asm["ptx"].count("not.b")


def derivative_kernels(arch, head_dim):
    """Both tangents under a bias, and the gradients of a table and of ALiBi's slopes."""
    graph = Graph(io_data_type=torch.bfloat16)
    q, k = graph.tensor([2, 8, 1024, head_dim]), graph.tensor([2, 2, 1024, head_dim])
    stats, table = (graph.tensor(d, data_type=torch.float32) for d in ([2, 8, 1024, 1], [8, 2048]))
    bias = graph.tensor([1024, 1024])
    options = {"causal_mask": True, "bias": bias, "bias_tangent": bias}
    tangents = graph.sdpa_tangent(q, k, k, q, q, k, k, **options)
    operands = q, k, k, q, q, stats
    second = graph.sdpa_backward_tangent(*operands, q, k, k, *tangents, dbias=Tensor(), **options)

    def score_mod(inner, scores):
        head, query, key = (inner.gen_index(scores, axis) for axis in (1, 2, 3))
        return scores + table[head, query - key]

    wanted = {"captured": [table], "dcaptured": [Tensor()], "dalibi_slopes": Tensor()}
    first = graph.sdpa_backward(
        *operands, score_mod=score_mod, alibi_slopes=graph.tensor([8]), **wanted
    )
    for output in (*first, *second):
        output.set_output(True)
    return [key.identifier for key in build_for(arch, graph).kernels]


def kernels_of_case(arch, case):
    passes = Passes(case, case.random_inputs(), case.random_extras())
    graphs = graph_of("sdpa", **passes.forward), graph_of("sdpa_backward", **passes.backward)
    return [key.identifier for graph, _ in graphs for key in build_for(arch, graph).kernels]


def serving_kernels(arch, queries, q_type, kv_type, is_paged, **options):
    """Their identifiers, as one string."""
    graph = Graph(io_data_type=torch.int32)
    q = graph.tensor([4, 8, queries, 128], data_type=q_type)
    cache = graph.tensor([99, 2, 16, 128] if is_paged else [4, 2, 9999, 128], data_type=kv_type)
    options |= {"descale_k": 0.5, "amax_o": Tensor(), "causal_mask_bottom_right": True}
    if is_paged:
        options["page_table_k"] = graph.tensor([4, 1, 50, 1])
        options["page_table_v"] = graph.tensor([4, 1, 50, 1], ragged_offset=graph.tensor([5]))
        options |= dict.fromkeys(("seq_len_q", "seq_len_kv"), graph.tensor([4, 1, 1, 1]))
    graph.sdpa(q, cache, cache, **options)[0].set_data_type(q_type).set_output(True)
    return " ".join(key.identifier for key in build_for(arch, graph).kernels)


def compilations_over_lengths(arch, lengths):
    from hipdnn_triton.runtime.compiler import _started

    _started.cache_clear()
    for queries, keys in lengths:
        build(arch, [1, 8, queries, 64], [1, 8, keys, 64], backward=False)
    return _started.cache_info().misses


def explain_with_broken_gluon():
    from hipdnn_triton.attention.hopper.forward import kernel

    def broken(self, *args, **kwargs):
        raise AttributeError("Gluon has changed")

    with (
        mock.patch("triton.experimental.gluon._runtime.GluonASTSource.make_ir", broken),
        mock.patch.object(kernel.sdpa_forward_hopper, "hash", "not in any cache"),
        mock.patch("warnings.warn") as warn,
    ):
        graphs = [build("sm_90", [1, 1, 512, 64], backward=False) for _ in range(2)]
    return graphs[1].explain(), sum("gives way" in str(call) for call in warn.call_args_list)


def builds_around_a_full_disk():
    """The failure's message, and the kernels of the next build."""
    graph = Graph(io_data_type=torch.float16)
    graph.sin(graph.tensor([99])).set_output(True)
    try:
        with mock.patch("triton.compile", side_effect=OSError("No space left on device")):
            build_for("sm_80", graph)
    except HipdnnError as failure:
        return failure.err_msg, build_for("sm_80", graph).kernels


def parses_in_threads():
    """The garbage collector makes the threads take turns inside the parser, at unequal depths."""
    from hipdnn_triton.attention.portable.forward import attend

    def parse(depth):
        return parse(depth - 1) if depth else attend.parse().body[0].name

    def give_way(phase, details):
        time.sleep(1e-3)

    thresholds = gc.get_threshold()
    gc.set_threshold(50, 10**6)
    gc.callbacks.append(give_way)
    try:
        with ThreadPoolExecutor(4) as pool:
            return set(pool.map(parse, range(8)))
    finally:
        gc.callbacks.remove(give_way)
        gc.set_threshold(*thresholds)


def compilations_after_the_first_step(lengths):
    """Of both passes under a padding mask."""
    from hipdnn_triton.runtime.compiler import _started

    graph, length = Graph(io_data_type=torch.bfloat16), Size("length", lengths[0])
    q, mask = (
        graph.tensor([4, 4, length, 64]),
        graph.tensor([4, 1, length, length], None, torch.bool),
    )
    o = graph.sdpa(q, q, q, attn_mask=mask)[0].set_output(True)
    graph.gradients([o], [q], [q])[0].set_output(True)
    build_for("sm_90", graph)
    before = _started.cache_info().misses
    for value in lengths:
        graph.get_workspace_size({"length": value})
    return _started.cache_info().misses - before


def support_on_the_cpu():
    graph = Graph(io_data_type=torch.float16)
    x = graph.tensor([1, 1, 8, 16])
    graph.sdpa(x, x, x)
    graph.create_execution_plans("cpu", "triton")
    return graph.check_support().err_msg


def fused_kernels(arch):
    """The identifiers of one graph with every family of kernel but attention's."""
    graph = Graph(io_data_type=torch.bfloat16)

    def operands(a_type=None, b_type=None, m=2048, n=2048, k=512):
        return graph.tensor([m, k], data_type=a_type), graph.tensor([k, n], [1, k], b_type)

    x, weights = operands(b_type=DataType.FP4_E2M1, m=16)
    scales = graph.tensor([16, 2048], [1, 16], DataType.FP8_E8M0)
    values, _ = graph.block_scale_quantize(graph.tensor([64, 96]), block_size=32)
    results = [
        values.set_data_type(DataType.FP4_E2M1),
        graph.gelu(graph.add(graph.matmul(*operands(m=16384)), graph.tensor([2048]))),
        graph.matmul(*operands(k=16384, m=64, n=64)),
        graph.matmul(x, graph.block_scale_dequantize(weights, scales, block_size=[32, 1])),
        graph.matmul(*operands(b_type=DataType.INT4)),
        graph.matmul(*operands(DataType.FP8_E4M3, DataType.FP8_E5M2)),
        graph.matmul(*operands(torch.int8, torch.int8)).set_data_type(torch.int32),
        graph.matmul(*operands(torch.float64, torch.float16)),
        graph.reduction(graph.tanh(graph.tensor([4000, 90])), mode=ReductionMode.MAX).set_dim(
            [4000, 1]
        ),
        graph.div(graph.tensor([70001]), 3.0),
    ]
    for result in results:
        result.set_output(True)
    return [key.identifier for key in build_for(arch, graph).kernels]


def fnuz_kernels(arch):
    """Of two products and two attentions: one of each reads FNUZ, and the other writes it."""
    graph = Graph(io_data_type=torch.float8_e4m3fnuz)
    for dtype, result in (None, torch.bfloat16), (torch.bfloat16, torch.float8_e5m2fnuz):
        a, b = graph.tensor([2048, 512], None, dtype), graph.tensor([512, 2048], [1, 512], dtype)
        q = graph.tensor([1, 8, 300, 64], None, dtype)
        for output in graph.matmul(a, b), graph.sdpa(q, q, q)[0]:
            output.set_data_type(result).set_output(True)
    return [key.identifier for key in build_for(arch, graph).kernels]


def row_and_index_kernels(arch):
    """The names of the Triton functions that run those two families."""
    declared = [families.row_regions, families.sampled_and_gathered]
    plans = [build_for(arch, families.Family(declare).graph).plan for declare in declared]
    return {launch.kernel.__name__ for p in plans for step in p.steps for launch in step.launches}


def product_types_for_tf32(arch):
    """Of a matmul of fp16 with bf16, and of a convolution that allows TF32."""
    graph = Graph(io_data_type=torch.float32)
    a, b = (graph.tensor([32, 32], data_type=dtype) for dtype in (torch.float16, torch.bfloat16))
    graph.matmul(a, b).set_output(True)
    x, w = graph.tensor([1, 16, 9]), graph.tensor([16, 16, 3])
    graph.conv_fprop(x, w, allow_tf32=True).set_output(True)
    return [key.signature.product_type for key in build_for(arch, graph).kernels]


def refusal_of_attention(arch):
    try:
        build(arch, [1, 1, 256, 64], dtype=torch.float16)
    except HipdnnError as failure:
        return failure.err_msg


def conv_kernels(arch):
    """The identifiers of the default build, and then with each node's first Hopper candidate."""
    graph = Graph(io_data_type=torch.bfloat16)

    def tensor(outer, channels, size):
        return graph.tensor(
            [outer, channels, size, size], [size**2 * channels, 1, size * channels, channels]
        )

    results = [
        graph.relu(graph.conv_fprop(tensor(64, 64, 28), tensor(64, 64, 3), padding=1)),
        graph.conv_fprop(tensor(64, 64, 28), tensor(64, 64, 1)),
        graph.conv_fprop(tensor(64, 64, 28), tensor(64, 4, 1)),
        graph.conv_fprop(tensor(64, 64, 28), tensor(64, 1, 5)),
        graph.conv_dgrad(tensor(64, 64, 13), tensor(64, 3, 3), stride=2).set_dim([64, 3, 28, 28]),
        graph.conv_wgrad(tensor(64, 64, 26), tensor(64, 64, 28)),
    ]
    for result in results:
        result.set_output(True)
    usual = build_for(arch, graph).kernels
    for key in graph.candidates()[::-1]:
        if "hopper" in key.identifier:
            graph.pin(key)
    return [[key.identifier for key in keys] for keys in (usual, build_for(arch, graph).kernels)]


def matmul_candidates(m, n, k, **changes):
    """Their identifiers. With changes, the first is pinned."""
    graph = Graph(io_data_type=torch.bfloat16)
    (graph.tensor([m, k]) @ graph.tensor([n, k]).mT).set_output(True)
    graph.create_execution_plans(backend="triton", target="sm_90")
    if changes:
        graph.pin(graph.candidates()[0], **changes)
    return [key.identifier for key in graph.candidates()]


def dgrad_tiers(dy, w):
    graph = Graph(io_data_type=torch.bfloat16)
    dy, w = (
        graph.tensor_like(
            torch.empty(dims, dtype=torch.bfloat16).to(memory_format=torch.channels_last)
        )
        for dims in (dy, w)
    )
    graph.conv_dgrad(dy, w).set_output(True)
    return {key.algorithm.tier for key in build_for("sm_90", graph).candidates()}


def compilations_over_rows(all_rows):
    from hipdnn_triton.runtime.compiler import _started

    _started.cache_clear()
    for rows in all_rows:
        graph = Graph(io_data_type=torch.bfloat16)
        product = graph.matmul(graph.tensor([rows, 512]), graph.tensor([512, 4096]))
        graph.mul(product, 1 / rows).set_output(True)
        build_for("sm_90", graph)
    return _started.cache_info().misses


def variants_over_sizes(longest):
    """How many variants and kernels decoding takes for every length."""
    from hipdnn_triton.runtime.compiler import _started

    _started.cache_clear()
    graph = sized_models.with_size(sized_models.decode, min=2, max=longest).graph
    build_for("sm_90", graph).build_variants()
    return len(graph.variants), _started.cache_info().misses
