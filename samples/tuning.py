"""List a matmul's candidate kernels, tune it, and pin the winner in another graph."""

import os

import torch

ON_GPU = torch.cuda.is_available()
if not ON_GPU:
    print("No GPU: the kernels run in Triton's interpreter, so their timings mean little.")
    os.environ["TRITON_INTERPRET"] = "1"

import hipdnn_py as hipdnn  # noqa: E402

M, N, K = (700, 4096, 4096) if ON_GPU else (24, 64, 64)


def linear_layer() -> hipdnn.Graph:
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    product = graph.matmul(graph.tensor([M, K]), graph.tensor([K, N], stride=[1, K]))
    graph.relu(graph.bias(product, graph.tensor([N]))).set_output(True)
    graph.create_execution_plans(backend="triton")
    return graph


graph = linear_layer()
print("Candidates, with the heuristic's choice first:")
for key in graph.candidates():
    print(f"  {key.identifier}")

graph.build_plans(tune=True)  # A second run finds the winner on disk.
print(graph.explain())

saved = graph.kernels[0].to_json()
pinned = linear_layer()
pinned.pin(hipdnn.KernelKey.from_json(saved))
pinned.build_plans()
assert pinned.kernels == graph.kernels

built = hipdnn.get_registry().kernels(layouts="rcr")
print(f"Pinned the winner. This process has built {len(built)} matmul kernels of that layout.")
