"""A generation loop over a paged cache, for one attention layer with random projections.

One graph reads the prompts. Another decodes one token for each sequence at a time. On a GPU, that
one is captured in a CUDA graph and replayed.
"""

import itertools

import torch
from torch.nn import functional

import hipdnn_py as hipdnn

ON_GPU = torch.cuda.is_available()
if ON_GPU:
    DEVICE, PROMPT_LENGTHS, STEPS = "cuda", [3000, 70, 900, 1], 64
else:
    DEVICE, PROMPT_LENGTHS, STEPS = "cpu", [40, 7, 16], 12
BATCH, HEADS, KV_HEADS, HEAD_DIM, PAGE_SIZE = len(PROMPT_LENGTHS), 8, 2, 128, 16
WIDTH = HEADS * HEAD_DIM
PAGES_PER_SEQUENCE = (max(PROMPT_LENGTHS) + STEPS) // PAGE_SIZE + 1


class PagedCache:
    """The keys and values of every sequence, in pages that are handed out in random order."""

    def __init__(self) -> None:
        page_count = BATCH * PAGES_PER_SEQUENCE
        self.free_pages = torch.randperm(page_count).tolist()
        # Nothing unused is ever read, so the pages and the table may start out with any content.
        dims = (page_count, KV_HEADS, PAGE_SIZE, HEAD_DIM)
        self.k = torch.full(dims, torch.nan, dtype=torch.bfloat16, device=DEVICE)
        self.v = torch.full(dims, torch.nan, dtype=torch.bfloat16, device=DEVICE)
        table_dims = (BATCH, 1, PAGES_PER_SEQUENCE, 1)
        self.table = torch.full(table_dims, -1, dtype=torch.int32, device=DEVICE)
        self.lengths = torch.zeros(BATCH, 1, 1, 1, dtype=torch.int32, device=DEVICE)

    def append(self, sequence: int, k: torch.Tensor, v: torch.Tensor) -> None:
        """Adds keys and values of [tokens, heads, head dim] to a sequence."""
        start = int(self.lengths[sequence])
        end = start + len(k)
        for position in range(start, end):
            if position % PAGE_SIZE == 0:
                self.table[sequence, 0, position // PAGE_SIZE] = self.free_pages.pop()
        pages, rows = self.locate(sequence, start, end)
        self.k[pages, :, rows] = k
        self.v[pages, :, rows] = v
        self.lengths[sequence] = end

    def locate(self, sequence: int, start: int, end: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The page of each of these tokens, and its row in that page."""
        positions = torch.arange(start, end, device=DEVICE)
        return self.table[sequence, 0, positions // PAGE_SIZE, 0], positions % PAGE_SIZE


class Attention:
    """A built graph with its buffers, for a fixed number of queries from each sequence."""

    def __init__(self, cache: PagedCache, query_counts: list[int]) -> None:
        # The queries of all sequences are packed end to end, as [tokens, heads, head dim].
        dims = (sum(query_counts), HEADS, HEAD_DIM)
        self.q = torch.zeros(dims, dtype=torch.bfloat16, device=DEVICE)
        self.o = torch.zeros(dims, dtype=torch.bfloat16, device=DEVICE)
        self.starts = torch.tensor([0, *itertools.accumulate(query_counts)], device=DEVICE)
        # Each name here is also a keyword of `sdpa`.
        self.pack = {
            "q": self.q.transpose(0, 1)[None],
            "k": cache.k,
            "v": cache.v,
            "o": self.o.transpose(0, 1)[None],
            "cu_seqlens_q": self.starts,
            "seq_len_kv": cache.lengths,
            "page_table_k": cache.table,
            "page_table_v": cache.table,
        }
        self.graph = hipdnn.Graph()
        tensors = {name: self.graph.tensor_like(buffer, name) for name, buffer in self.pack.items()}
        self.graph.sdpa(**tensors, causal_mask_bottom_right=True)
        self.graph.build()

    def run(self) -> None:
        self.graph.execute(self.pack)


cache = PagedCache()
projection = torch.randn(WIDTH, (HEADS + 2 * KV_HEADS) * HEAD_DIM, device=DEVICE) * WIDTH**-0.5


def add_tokens(new_tokens: list[torch.Tensor]) -> torch.Tensor:
    """Puts each sequence's new keys and values in the cache, and returns all the new queries."""
    queries = []
    for sequence, tokens in enumerate(new_tokens):
        heads = (tokens @ projection).bfloat16().unflatten(1, (-1, HEAD_DIM))
        q, k, v = heads.split([HEADS, KV_HEADS, KV_HEADS], dim=1)
        cache.append(sequence, k, v)
        queries.append(q)
    return torch.cat(queries)


# Read the prompts, and keep the result at the last token of each.
prefill = Attention(cache, PROMPT_LENGTHS)
prompts = [torch.randn(length, WIDTH, device=DEVICE) for length in PROMPT_LENGTHS]
prefill.q.copy_(add_tokens(prompts))
prefill.run()
latest = prefill.o[prefill.starts[1:] - 1]

# Decode. The buffers change in place, so a captured CUDA graph sees the new lengths and pages.
decode = Attention(cache, [1] * BATCH)
print(decode.graph.explain())
run_step = decode.run
if ON_GPU:
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        decode.run()
    run_step = captured.replay

for _ in range(STEPS):
    next_tokens = functional.rms_norm(latest.flatten(1).float(), [WIDTH])
    decode.q.copy_(add_tokens(list(next_tokens.split(1))))
    run_step()
    latest = decode.o


def last_step_in_pytorch(sequence: int) -> torch.Tensor:
    pages, rows = cache.locate(sequence, 0, int(cache.lengths[sequence]))
    q = decode.q[sequence, :, None].float()
    k = cache.k[pages, :, rows].transpose(0, 1).float()
    v = cache.v[pages, :, rows].transpose(0, 1).float()
    return functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)[:, 0]


expected = torch.stack([last_step_in_pytorch(sequence) for sequence in range(BATCH)])
error = float((latest - expected).norm() / expected.norm())
print(f"\nRelative error after {STEPS} steps, against float32 PyTorch: {error:.1e}")
assert error < 1e-2
