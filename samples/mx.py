"""Quantize a layer's weights to MXFP4 once, then multiply by them without unpacking them."""

import torch

import hipdnn_py as hipdnn

device = "cuda" if torch.cuda.is_available() else "cpu"
TOKENS, INPUTS, OUTPUTS = (16, 4096, 14336) if device == "cuda" else (16, 300, 80)
activations = torch.randn(TOKENS, INPUTS, dtype=torch.bfloat16, device=device)
weights = torch.randn(OUTPUTS, INPUTS, dtype=torch.bfloat16, device=device).mT

packer = hipdnn.Graph()
source = packer.tensor_like(weights)
values, scales = packer.block_scale_quantize(source, block_size=32, axis=0)
values.set_data_type(hipdnn.DataType.FP4_E2M1).set_output(True)
scales.set_output(True)
packer.build()
packed = packer.execute({source: weights})
print(f"{weights.nbytes:,} bytes became {sum(buffer.nbytes for buffer in packed.values()):,}.")
print(f"Scales: {scales.dim}, which is mx_scale_dims = {hipdnn.mx_scale_dims(source.dim, 0, 32)}")

layer = hipdnn.Graph(io_data_type=torch.bfloat16)
x, w, w_scales = map(layer.tensor_like, (activations, values, scales))
y = layer.matmul(x, layer.block_scale_dequantize(w, w_scales, block_size=[32, 1])).set_output(True)
layer.build()
print(layer.explain())

result = layer.execute({x: activations, w: packed[values], w_scales: packed[scales]})[y]
expected = activations.float() @ weights.float()
error = float((result - expected).norm() / expected.norm())
print(f"Relative error against the 16-bit weights: {error:.2f}")
assert error < 0.15
