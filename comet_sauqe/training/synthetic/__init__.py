"""Synthetic translation errors."""
