"""Source files to datasets."""
