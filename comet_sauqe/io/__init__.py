"""Atomic writes, input files, lines and file formats."""
