"""QE and parallel corpora, post-edits, label scales, predictions, submissions and splits."""
