"""HTML for notebooks. Names come from binaries, so all of them are escaped."""

from collections.abc import Mapping, Sequence
from html import escape

PAGE_HEIGHT = 720
MOST_LINES = 1000


def frame(page: str) -> str:
    """The sandbox keeps the page's scripts from the notebook, whose address its links would else lead to."""
    page = page.replace("<meta ", '<base href="about:srcdoc"><meta ', 1)
    style = f"width: 100%; height: {PAGE_HEIGHT}px; border: 0"
    return (
        f'<iframe title="cuxray" sandbox="allow-scripts" allow="clipboard-write" style="{style}" '
        f'srcdoc="{escape(page)}"></iframe>'
    )


def text(whole: str) -> str:
    lines = whole.splitlines()
    if more := len(lines[MOST_LINES:]):
        lines[MOST_LINES:] = [f"and {more:,} more lines, which `print` shows"]
    return "<pre>" + escape("\n".join(lines)) + "</pre>"


def table(columns: Sequence[str], rows: Sequence[Mapping[str, object]], footer: str) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = ("null" if it is None else escape(str(it)) for it in cells)
        return "<tr>" + "".join(f"<{tag}>{it}</{tag}>" for it in texts) + "</tr>"

    body = "".join(line("td", list(row.values())) for row in rows)
    return f"<table><thead>{line('th', columns)}</thead><tbody>{body}</tbody></table>{footer}"
