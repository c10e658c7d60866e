"""A model as an ONNX graph. Needs onnx."""
