"""Figures and tables from stored files. Each function yields nothing where its files are absent."""
