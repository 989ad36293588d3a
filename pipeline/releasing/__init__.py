"""Making a release and putting it live: release, gate, promote, refresh and forget."""
