"""Recipes that are not part of the package."""
