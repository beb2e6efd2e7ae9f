"""Pure functions on strings: normalization, segmentation, tokenization, TER and tags."""
