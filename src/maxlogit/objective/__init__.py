"""Likelihood plus penalty, as an ordered sum over blocks of rows.

Coefficients are a (p + 1) x K array whose last row holds the intercepts; K is 1 for a binary
model. A Hessian lists them class by class, which is `coef.ravel("F")`.
"""
