"""Small transformer encoders on ONNX Runtime."""
