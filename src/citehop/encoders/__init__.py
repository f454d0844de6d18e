"""Small transformer encoders on ONNX Runtime."""

import os

# Both libraries report usage unless told otherwise, and read this when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
