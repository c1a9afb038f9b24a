"""The slash commands on pull requests."""
