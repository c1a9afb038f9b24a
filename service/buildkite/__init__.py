"""A plan applied to a Buildkite pipeline."""
