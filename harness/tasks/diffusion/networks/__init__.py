"""Denoisers: tokens [B, L] to logits [B, L, K]. They take no time input, as the masks tell the level."""
