"""Plots, the HTML report and the solver race.

`writing.write_report` gathers `blocks` from `overview`, `performance`, `coefficients` and
`fitting`, and `page` turns them into HTML. `validation` makes the held-out predictions.
"""
