"""ONNX models on a device, and their decoders."""
