"""Reading the CI files of a snapshot."""
