"""Submissions to results."""
