"""From a user's file to molecules on disk, and their splits."""
