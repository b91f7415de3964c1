"""The Parquet store, and one reader for each outside format."""
