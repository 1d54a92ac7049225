"""Methods that minimise an objective, and the checks that it has one finite minimum."""
