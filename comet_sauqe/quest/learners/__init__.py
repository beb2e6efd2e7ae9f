"""The CRF and the kernel models, and their training."""
