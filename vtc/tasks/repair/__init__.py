"""Repository repair: distinct sets of functions that patches of a vulnerability modify."""
