"""Results on disk: written atomically, addressed by content, and checked when read."""
