"""Stand-ins for the inverse Hessian: their kinds, their costs, and when each is built."""
