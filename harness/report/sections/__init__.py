"""The report's sections, in the order of the page: answer, verdicts, axes, then the appendix."""
