"""Read CI logs and result files into failures, passes and the files that never ran."""
