"""`maxlogit show`."""

from typing import Annotated

from maxlogit.cli import flags, terminal


def show(
    model: flags.Model,
    as_json: flags.Json = False,
    top: Annotated[
        int | None, flags.option("List this many weights a class; 0 for all.", min=0, metavar="N")
    ] = None,
) -> None:
    """Print a saved model: how it was fitted, and its coefficients."""
    with terminal.plain_warnings():
        from maxlogit.cli.model_view import model_lines
        from maxlogit.workflow.bundle import Bundle

        bundle = Bundle.load(model)
        if top and bundle.model.kind == "logit":
            raise ValueError(
                "--top does not apply to a table of odds ratios, which is shown whole."
            )
        terminal.show(model_lines(bundle, as_json, top))
