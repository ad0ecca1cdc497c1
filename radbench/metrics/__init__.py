"""Texts to per-example statistics."""
