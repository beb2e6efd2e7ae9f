"""Training data, objectives and runs, free of any training framework."""
