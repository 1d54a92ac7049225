"""From a user's file to a saved model, and from both to predictions and scores.

`fitting` reads a file, chooses a model and returns a `bundle.Bundle`: the model with the way its
file was read. `applying` and `description` take a bundle.
"""
