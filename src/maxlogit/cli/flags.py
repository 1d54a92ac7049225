"""The fields of `workflow.options` as a command's flags, and back."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import Field, fields
from typing import Any, TypeVar

import click

from maxlogit.workflow.options import Options, flag

Kind = TypeVar("Kind", bound=Options)


class Flag(click.Option):
    def __init__(self, *names: Any, heading: str = "Options", **settings: Any) -> None:
        super().__init__(*names, **settings)
        self.heading = heading


class Command(click.Command):
    """Its help lists the flags under their headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def flags_of(kind: type[Options], only: Collection[str] = (), but: str = "") -> list[Flag]:
    wanted = (each for each in fields(kind) if each.name in (only or [each.name]))
    return [_flag(each) for each in wanted if each.name != but]


def gather(kind: type[Kind], given: Mapping[str, Any]) -> Kind:
    """Collect the command's options that are fields of `kind`."""
    values = {each.name: given.get(each.name) for each in fields(kind)}
    return kind(**{name: value for name, value in values.items() if value is not None})


def _flag(field: Field[Any]) -> Flag:
    spelling, settings = flag(field.name), dict[str, Any](field.metadata, default=field.default)
    if field.type == bool | None:
        spelling += f"/{flag('no_' + field.name)}"
    elif field.type is bool:
        settings["is_flag"] = True
    else:
        settings |= {"type": _READERS.get(field.type, str), "multiple": field.default == ()}
    short = [f"-{field.name}"] * (len(field.name) == 1)
    return Flag([spelling, *short, field.name], **settings)


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


_READERS: dict[Any, Callable[[str], Any]] = {
    int | None: int,
    float | None: float,
    float | str | None: _number_or_name,
}
