"""The Parquet store of built datasets."""
