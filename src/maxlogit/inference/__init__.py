"""Unpenalised fits with their statistics.

A fit passes through four stages, each with its modules:

1. A `Sample` holds the rows. `reading` makes one from a formula (`formula`, `expressions`,
   `factors`, `layout`) and a frame (`source`), and `arrays` from an estimator's data.
2. An `Optimum` is the maximum of their likelihood: plain, Firth's (`firth`, `firth_peaks`), or the
   `limit` under separation. `matched` is the likelihood of sets with several events.
3. `Estimates` are the coefficients with their covariance (`information`, `robust`).
4. A `Fit` (`result`) is what users see. Its methods live in `tables`, `profile`, `ratio_tests`,
   `hypotheses`, `margins`, `prediction`, `diagnostics` and `summary`.
"""
