"""A small serving workload for suitegate to guard: KV pools, a sparse-prefill backend and Triton kernels."""
