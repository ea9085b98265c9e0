"""Formats a public C or C++ header as Markdown.

It relies on clang-format's layout: a declaration at namespace scope starts in column 0, and ends
with the first line that closes its brackets and ends in a semicolon or a brace.
"""

import re
from collections.abc import Iterator
from pathlib import Path

# Preprocessor and linter directives, the braces of namespaces, export macros and private members.
OMITTED_TEXT = re.compile(
    r'^(?:#|namespace |extern "C"|\}  // |\}\n(?=#endif)).*\n'
    r"|^ *// NOLINT.*\n| +// NOLINT.*"
    r"|WEALD_(?:C_)?API "
    r"|^\n? private:\n(?:(?!\}| public:).*\n)*",
    re.MULTILINE,
)
DECLARED_NAME = re.compile(
    r"(?:template <.*>\s)?(?:(?:enum class|class|(?:typedef )?struct|using|concept) (\w+)"
    r"|typedef \w+ \(\*(\w+)"
    r"|[^(]*?(\w+)(?:\(| =|;))"
)


def split_header(header_text: str) -> Iterator[tuple[str, str]]:
    """Yields (comment, declaration) pairs. A free-standing comment has an empty declaration."""
    comment, declaration, depth = "", "", 0
    for line in OMITTED_TEXT.sub("", header_text).splitlines():
        if not declaration and line.startswith("//"):
            comment += re.sub(r"^/+ ?", "", line) + "\n"
        elif not declaration and not line:
            if comment:
                yield comment, ""
            comment = ""
        else:
            declaration += line + "\n"
            code = line.split("//")[0].rstrip()
            depth += code.count("{") - code.count("}")
            if depth == 0 and code.endswith((";", "}")):
                yield comment, declaration
                comment, declaration = "", ""
    if declaration:
        raise ValueError(f"unterminated declaration:\n{declaration}")


def format_comment(comment: str) -> str:
    """Escapes the characters that Markdown interprets, outside code spans."""
    return re.sub(r"(`[^`]*`)|([*<$])", lambda match: match[1] or "\\" + match[2], comment)


def format_header(path: Path, language: str, heading_level: int) -> Iterator[str]:
    """Yields Markdown blocks, with a heading for each declared name."""
    previous_name = None
    for comment, declaration in split_header(path.read_text()):
        if re.fullmatch(r"(?:class|(?:typedef )?struct)[ \w]+;\n", declaration):
            continue  # A forward declaration or an opaque handle.
        match = DECLARED_NAME.match(declaration)
        # An overload, or the unnamed enumeration of a C typedef, stays under the previous heading.
        if match and not declaration.startswith("enum {"):
            name = match[match.lastindex or 0]
            if name != previous_name:
                yield f"{'#' * heading_level} `{name}`"
            previous_name = name
        is_section_title = previous_name and not declaration and comment.count("\n") == 1
        yield ("**{}**" if is_section_title else "{}").format(format_comment(comment).strip())
        if declaration:
            yield f"```{language}\n{declaration}```"
