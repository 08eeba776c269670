"""Runs inside a Python kernel, and gives results the forms that programs can read, beside the usual ones."""

import functools
import json
import os
import sys
from typing import Any

from IPython import get_ipython
from IPython.display import display
from PIL import Image

MOST_VALUES = 100_000


def add_formats() -> None:
    formatter = get_ipython().display_formatter
    for kind in list, dict:
        formatter.formatters["application/json"].for_type(kind, as_json)
    formatter.mimebundle_formatter.for_type_by_name("pandas", "DataFrame", as_columns)
    formatter.mimebundle_formatter.for_type_by_name("matplotlib.figure", "Figure", as_chart)
    show_saved_images()


def as_json(value: object) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        return None


def as_columns(table: Any) -> dict[str, Any] | None:
    if table.size > MOST_VALUES:
        return None
    options = {"orient": "values", "date_format": "iso", "double_precision": 15, "default_handler": str}
    try:
        columns = {str(name): json.loads(column.to_json(**options)) for name, column in table.items()}
    except (TypeError, ValueError, OverflowError):
        return None
    return {"application/vnd.firepit.columns+json": columns}


def as_chart(figure: Any) -> dict[str, Any] | None:
    """A figure's data, in the form that E2B's SDKs define. It comes from E2B's own library."""
    try:
        from e2b_charts import chart_figure_to_dict

        points = sum(len(line.get_xydata()) for axes in figure.axes for line in axes.lines)
        points += sum(len(group.get_offsets()) for axes in figure.axes for group in axes.collections)
        if points > MOST_VALUES:
            return None
        text = json.dumps(chart_figure_to_dict(figure), default=as_plain)
    except Exception:
        # The library fails in many ways on figures that it doesn't know, and the picture is still a whole result.
        return None
    # JSON has no NaN, which marks a gap in a line.
    chart = json.loads(text, parse_constant=lambda _: None)
    return {"application/vnd.firepit.chart+json": chart} if chart else None


def as_plain(value: Any) -> Any:
    """Converts numpy's numbers and arrays, and dates."""
    return value.tolist() if hasattr(value, "tolist") else value.isoformat()


def show_saved_images() -> None:
    """Makes an image a result of the cell that saves it to a path."""
    save, kernel = Image.Image.save, os.getpid()

    @functools.wraps(save)
    def save_and_show(image: Any, fp: Any, *arguments: Any, **options: Any) -> None:
        save(image, fp, *arguments, **options)
        # matplotlib saves through PIL, but its figures are shown already.
        by_matplotlib = sys._getframe(1).f_globals.get("__name__", "").startswith("matplotlib.")
        if isinstance(fp, str | os.PathLike) and os.getpid() == kernel and not by_matplotlib:
            display(image)

    Image.Image.save = save_and_show
