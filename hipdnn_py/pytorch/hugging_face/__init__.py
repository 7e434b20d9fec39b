"""Our attention and our experts inside the models of Hugging Face Transformers.

A model runs as it does under `eager`, with only those functions replaced.
"""

import functools
import importlib

from hipdnn_py.errors import require
from hipdnn_py.pytorch.hugging_face.attention import attention
from hipdnn_py.pytorch.hugging_face.batching import allow_continuous_batching
from hipdnn_py.pytorch.hugging_face.experts import experts
from hipdnn_py.pytorch.hugging_face.loading import NAME, check_models_as_they_load
from hipdnn_py.pytorch.hugging_face.masks import make_mask

OLDEST_TRANSFORMERS = (5, 27)


def register_with_transformers() -> None:
    """Lets Hugging Face models take "hipdnn" as `attn_implementation` and `experts_implementation`.

    Call it before you load one.
    """
    transformers = importlib.import_module("transformers")
    major, minor = transformers.__version__.split(".")[:2]
    require(
        (int(major), int(minor)) >= OLDEST_TRANSFORMERS,
        f"Transformers {transformers.__version__} is too old: some of its models hide their masks "
        "from custom attention. Install {}.{} or later".format(*OLDEST_TRANSFORMERS),
    )
    masking = importlib.import_module("transformers.masking_utils")
    transformers.AttentionInterface.register(NAME, attention)
    transformers.AttentionMaskInterface.register(NAME, functools.partial(make_mask, masking))
    importlib.import_module("transformers.integrations.moe").ExpertsInterface.register(
        NAME, experts
    )
    check_models_as_they_load()
    allow_continuous_batching()
