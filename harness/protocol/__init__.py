"""Study file -> arms -> checkpoints and runs, with their identities."""
