"""A Sphinx extension that renders formulas as MathML, so that the site needs no network."""

from typing import Any

from docutils import nodes
from latex2mathml.converter import convert


def render_formula(translator: Any, node: nodes.Element) -> None:
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    translator.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (render_formula, None), (render_formula, None))
    return {"parallel_read_safe": True}
