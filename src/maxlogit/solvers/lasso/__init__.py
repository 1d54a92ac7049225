"""Methods for penalties with kinks or bounds: proximal Newton, and its ways to take a step."""
