"""From a repository and a change to a plan and its reasons."""
