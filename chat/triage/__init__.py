"""The steps that decide whether a stranger's line may be said at all."""
