"""Loading and running the neural networks. No other package imports onnxruntime or onnx."""
