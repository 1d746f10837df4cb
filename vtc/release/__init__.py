"""Makes and checks releases, which freeze draws, scores and results with their provenance."""
