"""A linear layer and its cross-entropy, which never hold all the logits."""
