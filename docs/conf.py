"""Sphinx configuration. `./run docs` builds the site."""

import sys
from pathlib import Path

import weald

sys.path.insert(0, str(Path(__file__).parent / "extensions"))

project = "Weald"
release = weald.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "generated_reference",
    "mathml_renderer",
]

# The pages also render on a Git host, so they use its heading anchors and its syntax for formulas.
myst_heading_anchors = 4
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
smartquotes = False  # They would change quoted values and the dashes of flags.

autodoc_typehints = "none"  # The docstrings give the types.
default_role = "code"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"Weald {release}"
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False
