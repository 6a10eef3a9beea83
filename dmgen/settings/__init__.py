"""The declared schema of dmgen.toml and service.toml."""
