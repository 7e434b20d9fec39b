"""The pages of the manual, and the examples in them.

An example is a block that is fenced as `python`. A `text` block right after it shows what it
prints, and there `...` stands for any text. The examples of a page run in order, as one program.
"""

import contextlib
import doctest
import io
import re
from typing import NamedTuple

import torch

from tests.support.paths import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]

_EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)


class Example(NamedTuple):
    code: str
    first_line: int
    shown_output: str | None

    @property
    def needs_gpu(self):
        return self.code.startswith("# Needs a GPU.")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples_of(page):
    text = page.read_text("utf-8")
    return [
        Example(
            code=match["code"],
            first_line=text.count("\n", 0, match.start("code")) + 1,
            shown_output=match["output"],
        )
        for match in _EXAMPLE.finditer(text)
    ]


def run_examples(page, *, with_gpu):
    """Raises if one fails, or prints something other than what the page shows."""
    torch.manual_seed(0)
    names = {"__name__": "__main__"}
    for example in examples_of(page):
        if example.needs_gpu and not with_gpu:
            continue
        # The blank lines make a traceback point at the right line of the page.
        code = compile("\n" * (example.first_line - 1) + example.code, str(page), "exec")
        with contextlib.redirect_stdout(io.StringIO()) as stream:
            exec(code, names)
        printed, shown = stream.getvalue(), example.shown_output
        if shown is not None:
            is_shown = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
            assert is_shown, f"{name_of(page)}:{example.first_line} printed:\n{printed}"
