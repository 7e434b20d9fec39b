"""Quantize a layer's weights to MXFP4 once, then multiply by them without unpacking them."""

import torch

import hipdnn_py as hipdnn

if torch.cuda.is_available():
    DEVICE, TOKENS, INPUTS, OUTPUTS = "cuda", 16, 4096, 14336
else:
    DEVICE, TOKENS, INPUTS, OUTPUTS = "cpu", 16, 300, 80

activations = torch.randn(TOKENS, INPUTS, dtype=torch.bfloat16, device=DEVICE)
# A matmul wants [inputs, outputs]. Its fastest kernel also wants the inputs' axis contiguous.
weights = torch.randn(OUTPUTS, INPUTS, dtype=torch.bfloat16, device=DEVICE).mT

# Quantize in blocks of 32 along the inputs' axis.
quantizer = hipdnn.Graph()
source = quantizer.tensor_like(weights)
values, scales = quantizer.block_scale_quantize(source, block_size=32, axis=0)
values.set_data_type(hipdnn.DataType.FP4_E2M1).set_output(True)
scales.set_output(True)
quantizer.build()
quantized = quantizer.execute({source: weights})
quantized_bytes = quantized[values].nbytes + quantized[scales].nbytes
print(f"{weights.nbytes:,} bytes became {quantized_bytes:,}.")

# The dequantization fuses into the matmul.
layer = hipdnn.Graph(io_data_type=torch.bfloat16)
x = layer.tensor_like(activations)
w_values, w_scales = layer.tensor_like(values), layer.tensor_like(scales)
w = layer.block_scale_dequantize(w_values, w_scales, block_size=[32, 1])
y = (x @ w).set_output(True)
layer.build()
print(layer.explain())
outputs = layer.execute({x: activations, w_values: quantized[values], w_scales: quantized[scales]})

expected = activations.float() @ weights.float()
error = float((outputs[y] - expected).norm() / expected.norm())
print(f"\nRelative error against the 16-bit weights: {error:.2f}")
assert error < 0.15
