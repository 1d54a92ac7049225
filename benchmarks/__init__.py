"""Races between maxlogit and its peers. Run `python -m benchmarks --help`."""
