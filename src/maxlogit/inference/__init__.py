"""Unpenalised fits with their statistics.

A `Sample` holds the rows as read from a formula or arrays, an `Optimum` the maximum of their
likelihood, `Estimates` the coefficients with their covariance, and a `Fit` is what users see.
"""
