"""The stages from files to a split corpus: crawl, read, clean, segment and split."""
