"""The inference engine: batching, precision, devices, threads and worker processes."""
