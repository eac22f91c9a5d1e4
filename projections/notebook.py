"""Results that are large: a short `repr`, a table in a notebook, and a DataFrame."""

from collections.abc import Iterator
from html import escape
from importlib import import_module
from typing import Any

from gca.projections.output import Output
from gca.protocol.errors import BadInput

_ROWS_SHOWN = 50


class Tabular(Output):
    def brief(self) -> dict[str, object]:
        """The few facts that stand for it. Those that are None or empty are not shown."""
        raise NotImplementedError

    def rows(self) -> list[dict[str, Any]]:
        """Its main table."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """What must be read with that table."""
        return []

    def to_frame(self) -> Any:
        """`rows()` as a pandas DataFrame."""
        try:
            return import_module("pandas").DataFrame(self.rows())
        except ImportError as error:
            raise BadInput("A DataFrame needs pandas: pip install pandas.") from error

    def __repr_args__(self) -> Iterator[tuple[str, object]]:
        for name, value in self.brief().items():
            if value not in (None, []):
                yield name, round(value, 2) if isinstance(value, float) else value

    def _repr_html_(self) -> str:
        rows = self.rows()
        head = "".join(f"<th>{_shown(name)}</th>" for name in (rows[0] if rows else ()))
        body = "".join(
            f"<tr>{''.join(f'<td>{_shown(value)}</td>' for value in row.values())}</tr>"
            for row in rows[:_ROWS_SHOWN]
        )
        more = [f"{_ROWS_SHOWN} of {len(rows):,} rows are shown."] * (len(rows) > _ROWS_SHOWN)
        remarks = "".join(f"<p>{_shown(remark)}</p>" for remark in (*more, *self.remarks()))
        # The classes keep MathJax from reading a model's dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{_shown(repr(self))}</code></p>'
            f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{remarks}</div>"
        )


def _shown(value: object) -> str:
    return (
        "-" if value is None else f"{value:.2f}" if isinstance(value, float) else escape(str(value))
    )
