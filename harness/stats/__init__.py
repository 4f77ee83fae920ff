"""Tables of runs -> summaries, noise floors, criteria, verdicts. docs/statistics.md gives the method."""
