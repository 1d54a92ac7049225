"""A saved model applied to a file: `reading` gives rows, and a `predictor` their probabilities."""
