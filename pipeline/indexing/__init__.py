"""The jobs of the `index` stage. What they write under `index/` goes into the release."""
