"""Table models as SQL and ONNX. Both start from one `scorecard.Scorecard`."""
