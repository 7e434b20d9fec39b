"""List a matmul's candidate kernels, tune it, and pin the winner in another graph."""

import os

import torch

import hipdnn_py as hipdnn

if torch.cuda.is_available():
    TOKENS, INPUTS, OUTPUTS = 700, 4096, 4096
else:
    TOKENS, INPUTS, OUTPUTS = 24, 64, 64
    print("No GPU: the kernels run in Triton's interpreter, so their timings mean little.")
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this when the first graph imports it.


def linear_layer() -> hipdnn.Graph:
    graph = hipdnn.Graph(io_data_type=torch.bfloat16)
    x = graph.tensor([TOKENS, INPUTS])
    weight, bias = graph.tensor([OUTPUTS, INPUTS]), graph.tensor([OUTPUTS])
    graph.relu(x @ weight.mT + bias).set_output(True)
    graph.create_execution_plans(backend="triton")
    return graph


tuned = linear_layer()
print("Candidates, with the default choice first:")
for key in tuned.candidates():
    print(f"  {key.identifier}")

tuned.build_plans(tune=True)  # If you run this sample again, it finds the winner on disk.
print(tuned.explain())

# A key is plain data, so you can keep it in a file of your own, and pin it later.
saved_key = tuned.kernels[0].to_json()
pinned = linear_layer()
pinned.pin(hipdnn.KernelKey.from_json(saved_key))
pinned.build_plans()
assert pinned.kernels == tuned.kernels
print(f"Pinned the winner, {pinned.kernels[0].identifier}.")
