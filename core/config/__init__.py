"""Settings: their shape, and reading them from TOML."""
