"""Atomic writes and the container of the model file. Imports only NumPy."""
