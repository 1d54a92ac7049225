"""Newton's method for problems so small that checks and bookkeeping cost more than arithmetic.

It steps on a private copy of the data, laid out for NumPy and often in single precision. The
objective itself then confirms and refines the result. Arrays here have the classes first.
"""
