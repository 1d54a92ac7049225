"""The table of races. A new kind of race is one file here and one line below."""

from importlib import import_module

from benchmarks.race import Race

_FILES = [
    "fits",
    "table",
    "paths",
    "cv",
    "predict",
    "cluster",
    "inference",
    "profile",
    "scaling",
    "language",
    "command_line",
]

RACES: dict[str, Race] = {
    race.name: race for file in _FILES for race in import_module(f"{__name__}.{file}").RACES
}
