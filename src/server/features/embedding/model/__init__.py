"""What runs in an embedding worker. The daemon imports none of it."""

import os

# ONNX Runtime reads this as it is imported. Without it, it sends telemetry and keeps a device id.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
