"""The model classes and their registry."""
