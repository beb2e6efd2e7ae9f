"""Building comet_sauqe/weights."""
