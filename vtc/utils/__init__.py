"""Small helpers that know nothing about draws: files, JSON, hashes and the console."""
