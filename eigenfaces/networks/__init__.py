"""From a checked ONNX file to something that runs. No other package knows onnxruntime or onnx."""
