"""What a model is: vocabulary, graph index, evidence, folder format and predictor."""

import os

# Else ONNX Runtime reports its use to Microsoft, under an id that it keeps in HOME. It reads this
# when it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
