"""MkDocs hooks: they add the pages of the repository's root, and fill in the reference's lists.

A comment such as `<!-- ops -->` in a reference page stands for a list that follows from the code.
So a new op, class or command appears in the reference with no edit there.
"""

import argparse
import inspect
import json
import re
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from public_api import public_members

import hipdnn_py
import hipdnn_py.cudnn
import hipdnn_py.flash_attn
import hipdnn_py.pytorch
from hipdnn_py.__main__ import parser

ROOT = Path(__file__).parents[2]
ROOT_PAGES = ("CHANGELOG.md", "CONTRIBUTING.md")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name in ROOT_PAGES:
        text = (ROOT / name).read_text("utf-8").replace("](docs/", "](")
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    for name in ROOT_PAGES:  # In the site they are one folder further down.
        markdown = markdown.replace(f"../{name}", name)
    return re.sub(r"^<!-- (.*) -->$", lambda match: _LISTS[match[1]](), markdown, flags=re.M)


def _entries(owner: str, names: Iterable[str], **options: object) -> str:
    """Blocks for mkdocstrings, which reads their options as YAML, and so as JSON too."""
    return "\n".join(f"::: {owner}.{name}\n    options: {json.dumps(options)}\n" for name in names)


def _methods_with_keyword(keyword: str) -> list[str]:
    return [
        name
        for name, member in sorted(public_members(hipdnn_py.Graph).items())
        if callable(member) and keyword in inspect.signature(member).parameters
    ]


def _pointwise_ops() -> list[str]:
    return sorted({"pointwise", *_methods_with_keyword("output_0")})


def _other_ops() -> list[str]:
    ops = _methods_with_keyword("compute_data_type")
    return [name for name in ops if name not in _pointwise_ops()]


def _graph_members() -> list[str]:
    ops = {*_pointwise_ops(), *_other_ops()}
    return [name for name in sorted(public_members(hipdnn_py.Graph)) if name not in ops]


def _remaining_names(module: ModuleType) -> list[str]:
    """The public names that no reference page has an entry of its own for."""
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs/reference").glob("*.md"))
    return [name for name in module.__all__ if f"::: {module.__name__}.{name}\n" not in pages]


def _classes_ending_in(suffix: str) -> str:
    """Without their methods, which the page describes once for all of them."""
    names = [name for name in _remaining_names(hipdnn_py) if name.endswith(suffix)]
    return _entries("hipdnn_py", names, heading_level=3, members=False)


def _other_names() -> str:
    names = [one for one in _remaining_names(hipdnn_py) if not one.endswith(("Attributes", "Node"))]
    return _entries("hipdnn_py", names, heading_level=3)


def _commands() -> str:
    (commands,) = (one for one in parser()._actions if isinstance(one, argparse._SubParsersAction))
    return "\n".join(
        f"## {name}\n\n```text\n{command.format_help()}```\n"
        for name, command in commands.choices.items()
    )


def _names_of(module: ModuleType) -> str:
    return _entries(module.__name__, _remaining_names(module), heading_level=2)


_LISTS = {
    "graph": lambda: _entries("hipdnn_py.Graph", _graph_members(), heading_level=3),
    "ops": lambda: _entries("hipdnn_py.Graph", _other_ops(), heading_level=3),
    "pointwise ops": lambda: _entries("hipdnn_py.Graph", _pointwise_ops(), heading_level=3),
    "attributes classes": lambda: _classes_ending_in("Attributes"),
    "node classes": lambda: _classes_ending_in("Node"),
    "other names": _other_names,
    "pytorch": lambda: _names_of(hipdnn_py.pytorch),
    "flash_attn": lambda: _names_of(hipdnn_py.flash_attn),
    "cudnn": lambda: _names_of(hipdnn_py.cudnn),
    "commands": _commands,
}
