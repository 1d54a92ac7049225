"""The estimators, and what turns users' data into the engine's."""
