"""A generation loop over a paged cache, for one attention layer with random projections.

One graph reads the prompts. Another decodes, and on a GPU is captured once and replayed.
"""

import itertools

import torch

import hipdnn_py as hipdnn

device = "cuda" if torch.cuda.is_available() else "cpu"
PROMPTS, STEPS = ((3000, 70, 900, 1), 64) if device == "cuda" else ((40, 7, 16), 12)
HEADS, KV_HEADS, HEAD_DIM, PAGE_SIZE = 8, 2, 128, 16
BATCH, WIDTH, MOST_PAGES = len(PROMPTS), HEADS * HEAD_DIM, (max(PROMPTS) + STEPS) // PAGE_SIZE + 1


def full(*dims: int, value: float, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.full(dims, value, dtype=dtype, device=device)


# Nothing unused is ever read, so the cache and the table need no clearing.
caches = full(2, BATCH * MOST_PAGES, KV_HEADS, PAGE_SIZE, HEAD_DIM, value=torch.nan)
table = full(BATCH, 1, MOST_PAGES, 1, value=-1, dtype=torch.int32)
lengths = full(BATCH, 1, 1, 1, value=0, dtype=torch.int32)
free_pages = torch.randperm(BATCH * MOST_PAGES).tolist()
pages: list[list[int]] = [[] for _ in PROMPTS]
history = [full(0, 2, KV_HEADS, HEAD_DIM, value=0) for _ in PROMPTS]
projection = torch.randn(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD_DIM, device=device) * WIDTH**-0.5


def append(sequence: int, tokens: torch.Tensor) -> torch.Tensor:
    """Put these tokens' keys and values in the cache, and return their queries."""
    heads = (tokens @ projection).bfloat16().unflatten(1, (-1, HEAD_DIM))
    new, own = heads[:, HEADS:].unflatten(1, (2, KV_HEADS)), pages[sequence]
    places = len(history[sequence]) + torch.arange(len(new), device=device)
    history[sequence] = torch.cat([history[sequence], new])
    while len(own) * PAGE_SIZE < len(history[sequence]):
        own.append(free_pages.pop())
        table[sequence, 0, len(own) - 1] = own[-1]
    caches[:, table[sequence, 0, places // PAGE_SIZE, 0], :, places % PAGE_SIZE] = new
    lengths[sequence] = len(history[sequence])
    return heads[:, :HEADS]


def attention(counts: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor, hipdnn.Graph, dict]:
    """For packed queries of [tokens, heads, head dim], with this many from each sequence."""
    q, o = full(2, sum(counts), HEADS, HEAD_DIM, value=0)
    starts = torch.tensor([0, *itertools.accumulate(counts)], device=device)
    buffers = {
        **{"q": q.transpose(0, 1)[None], "o": o.transpose(0, 1)[None], "cu_seqlens_q": starts},
        **{"k": caches[0], "v": caches[1], "seq_len_kv": lengths},
        **{"page_table_k": table, "page_table_v": table},
    }
    graph = hipdnn.Graph()
    ports = {port: graph.tensor_like(buffer, port) for port, buffer in buffers.items()}
    graph.sdpa(**ports, causal_mask_bottom_right=True)
    graph.build()
    return q, o, graph, buffers


q, o, prefill, pack = attention(PROMPTS)
q.copy_(torch.cat([append(s, torch.randn(n, WIDTH, device=device)) for s, n in enumerate(PROMPTS)]))
prefill.execute(pack)
last = o[[end - 1 for end in itertools.accumulate(PROMPTS)]]

q, o, decode, pack = attention((1,) * BATCH)
print(decode.explain())
if device == "cuda":
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        decode.execute(pack)
for _ in range(STEPS):
    tokens = torch.nn.functional.rms_norm(last.flatten(1).float(), [WIDTH])
    q.copy_(torch.cat([append(sequence, token[None]) for sequence, token in enumerate(tokens)]))
    captured.replay() if device == "cuda" else decode.execute(pack)
    last = o

expected = torch.stack(
    [
        torch.nn.functional.scaled_dot_product_attention(
            query[:, None].float(), *past.permute(1, 2, 0, 3).float(), enable_gqa=True
        )[:, 0]
        for query, past in zip(q, history, strict=True)
    ]
)
error = float((o - expected).norm() / expected.norm())
print(f"\nRelative error after {STEPS} steps, against float32 PyTorch: {error:.1e}")
assert error < 1e-2
