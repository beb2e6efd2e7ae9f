"""Model directories, model names, the hub and the cache."""
