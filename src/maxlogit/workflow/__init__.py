"""From a user's file to a saved model, and from both to predictions and scores.

`fitting.fit_file` reads a `sample.Sample`, chooses a model and returns a `bundle.Bundle`: the model
with the way its file was read. `prediction`, `evaluation` and `description` take a bundle.
"""
