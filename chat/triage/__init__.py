"""The steps that decide whether a stranger's line may be said at all."""

# Its files in a release, beside `encoder/`.
CLASSIFIERS = "triage/classifiers.safetensors"
MATCHERS = "triage/matchers.safetensors"
SHEET_VECTORS = "triage/sheet-vectors.safetensors"
