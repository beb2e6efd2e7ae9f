"""The HTTP service of `sauqe serve`."""
