"""The workspace: Parquet schemas, the stage cache and releases."""
