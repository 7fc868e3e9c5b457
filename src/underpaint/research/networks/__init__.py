"""PyTorch definitions of every network. At run time their ONNX exports are used instead."""
