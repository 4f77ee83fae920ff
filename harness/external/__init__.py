"""Runs made by any other tool, brought to the same statistics and the same report."""
