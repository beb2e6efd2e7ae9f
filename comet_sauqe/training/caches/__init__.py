"""Caches of what frozen weights compute, so that training computes it once."""
