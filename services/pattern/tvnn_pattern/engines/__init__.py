"""What runs the weights: transformers in this process, or a vLLM server."""
