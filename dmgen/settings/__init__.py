"""The schemas of dmgen.toml and service.toml. The field names of the settings classes are the TOML keys."""
