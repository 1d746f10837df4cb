"""From scored draws to numbers. Nothing here needs a task toolchain or a raw reply."""
