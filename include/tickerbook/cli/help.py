"""Help that says what an option takes in a user's words, where Typer would name a Python type."""

from typing import Any

from typer.core import TyperGroup, TyperOption

_WORDS = {"<str>": "TEXT", "<path>": "FILE"} | {
    f"<{number}{limits}>": "NUMBER" for number in ("int", "float") for limits in ("", " range")
}


class PlainHelp(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _name_values(self, ctx)
        return super().parse_args(ctx, args)


def _name_values(command: Any, ctx: Any) -> None:
    for option in command.get_params(ctx):
        if isinstance(option, TyperOption) and option.metavar is None:
            shown = option.display_type(ctx).replace("list[", "").replace("]", "")
            option.metavar = "" if option.is_flag else _WORDS.get(shown.lower(), shown.strip("<>").replace("|", " | "))
    for inner in getattr(command, "commands", {}).values():
        _name_values(inner, ctx)
