"""Blocks as files. Each format escapes every piece of text in its own way."""
