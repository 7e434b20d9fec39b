"""Write distilgpt2_heads.npz: Q, K and V of the head with the largest scores in each layer.

The model is Hugging Face's distilgpt2 (Apache 2.0). This script needs `transformers`.
"""

import pydoc_data.topics
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MODEL, TOKENS = "distilbert/distilgpt2", 300

model = AutoModel.from_pretrained(MODEL).eval()
text = " ".join(pydoc_data.topics.topics["objects"].split())
tokens = AutoTokenizer.from_pretrained(MODEL)(text, return_tensors="pt").input_ids[:, :TOKENS]
heads = []


def keep_sharpest_head(module, inputs, output):
    qkv = output.view(TOKENS, 3, model.config.n_head, -1).permute(1, 2, 0, 3)
    heads.append(qkv[:, (qkv[0] @ qkv[1].mT).tril().abs().amax((1, 2)).argmax()])


for block in model.h:
    block.attn.c_attn.register_forward_hook(keep_sharpest_head)
with torch.no_grad():
    model(tokens)
q, k, v = torch.stack(heads, dim=1).half().numpy()
np.savez_compressed(Path(__file__).with_name("distilgpt2_heads.npz"), q=q, k=k, v=v)
