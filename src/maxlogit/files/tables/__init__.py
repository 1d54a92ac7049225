"""Tables: `training.read_table` to fit, `batches.read_batches` to predict, `writing` for results.

A reader (`delimited`, `workbook`, `parquet`, `json_lines`) turns a file into a `grid.Grid` of raw
cells. `inference` chooses each column's type, `screening` which to leave out, and `columns`
reads cells as that type.
"""
