"""Lists a command's `key=value` settings in its `--help`."""

from typing import Any

from typer.core import TyperCommand


class CommandWithSettings(TyperCommand):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from vtc.settings.describe import settings_of  # late, since only `--help` needs it

        rows = [
            (each.usage, each.meaning + f"  [default: {each.default}]" * (each.default is not None))
            for each in settings_of(str(self.name))
        ]
        with formatter.section("Settings"):
            formatter.write_dl(rows, col_max=24)
