"""Labels, miss rate and benchmarks."""
