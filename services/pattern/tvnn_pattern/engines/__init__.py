"""What runs the weights: ONNX Runtime or transformers in this process, or a vLLM server."""
