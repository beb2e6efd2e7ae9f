"""Speed benchmarks against other runtimes. docs/speed.md gives the method and the results."""
