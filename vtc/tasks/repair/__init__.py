"""Repository repair counts the distinct sets of functions that passing patches modify."""
