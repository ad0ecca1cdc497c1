"""Invented reports, radiographs and toy models."""
