"""Each command's settings: conf/ with the user's `key=value` overrides, checked and typed."""
