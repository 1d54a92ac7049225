"""Files too large to load: `scan.scan` hands them to an estimator a block at a time.

`tables` and `libsvm` cut each kind of file into blocks; `spool` keeps parsed text between passes.
"""
