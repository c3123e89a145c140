"""Records that the other packages share: data only."""
