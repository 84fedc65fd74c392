"""Exporters: each writes a model for other programs, in the format that a file's suffix names."""

EXPORTERS = {
    "onnx": "leaguectl.networks.export.onnx:encode_onnx",
}
"""By suffix: a function from a Model, and any options as keywords, to the file's bytes."""
