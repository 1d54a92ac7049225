"""A sweep of fits that no race covers, each beside the peers that could come close to it."""
