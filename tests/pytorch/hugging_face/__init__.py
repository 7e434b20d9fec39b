"""Our attention in Hugging Face Transformers."""
