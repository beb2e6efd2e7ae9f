"""Measurements of accuracy, memory and speed."""
