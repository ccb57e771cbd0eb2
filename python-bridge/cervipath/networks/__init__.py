"""ONNX export and inference, for any network."""
