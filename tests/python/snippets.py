"""Parses and runs the code blocks of a Markdown page.

docs/development/contributing.md describes the conventions.
"""

import contextlib
import doctest
import io
import os
import re
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

FENCED_BLOCK = re.compile(
    r"^(?P<indent> *)```(?P<language>.*)\n(?P<body>(?:.*\n)*?)(?P=indent)```$", re.MULTILINE
)
CONSOLE_COMMAND = re.compile(
    r"^\$ (?P<command>(?:.*\\\n)*.*\n)(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE
)
# These commands install, build or benchmark, which takes minutes. Only their syntax is checked.
SETUP_COMMAND = re.compile(
    r"^(?:\./run (?:test|docs|wheel|bench|race)|\.ci/run|cmake|ctest|micromamba|pip|sudo)\b"
    r"(?:.*\\\n)*.*\n",
    re.MULTILINE,
)
MACHINE_DEPENDENT_TEXT = re.compile(r"after [\d.]+ s|\w+ kernels")
SHELL = ["bash", "-euo", "pipefail"]
COMPILERS = {
    "c": '"${CC:-cc}" -std=c99 -Wall -Wextra -Wpedantic -Werror',
    "cpp": '"${CXX:-c++}" -std=c++20 -Wall -Wextra -Werror',
}
HEADERS = {
    "c": ["stdio.h", "stdlib.h", "weald/weald.h"],
    "cpp": ["iostream", "weald/weald.hpp"],
}
CODE_LANGUAGES = {"python", "sh", "console", *COMPILERS}
DATA_LANGUAGES = {"text", "cmake", "math"}


@dataclass(frozen=True)
class Snippet:
    language: str
    code: str
    line_number: int
    expected_output: str | None = None
    output_span: tuple[int, int] | None = None  # Offsets of `expected_output` in the page.


def parse_snippets(page_text):
    """Returns the snippets of a page, with one for each command of a `console` block."""
    blocks = list(FENCED_BLOCK.finditer(page_text))
    snippets = []
    for block, next_block in zip(blocks, [*blocks[1:], None], strict=False):
        language, body = block["language"], textwrap.dedent(block["body"])
        line_number = page_text.count("\n", 0, block.start()) + 1
        if language != "console" and body.startswith(("$ ", ">>> ")):
            raise ValueError(f"line {line_number}: only a console block may have a prompt")
        if language in DATA_LANGUAGES or language.startswith("{"):  # A Sphinx directive.
            continue
        if language not in CODE_LANGUAGES:
            raise ValueError(f"line {line_number}: unknown language '{language}'")
        if language == "console":
            if not block["body"].startswith("$ "):
                raise ValueError(f"line {line_number}: expected an unindented '$ ' prompt")
            snippets += [
                Snippet("sh", match["command"], line_number, match["output"], match.span("output"))
                for match in CONSOLE_COMMAND.finditer(page_text, *block.span("body"))
            ]
        elif (
            next_block
            and next_block["language"] == "text"
            and page_text[block.end() : next_block.start()].isspace()
        ):
            snippets.append(
                Snippet(language, body, line_number, next_block["body"], next_block.span("body"))
            )
        else:
            snippets.append(Snippet(language, body, line_number))
    return snippets


def run_shell(script, *, is_failure_expected=False):
    """Returns the interleaved standard output and standard error of `script`."""
    process = subprocess.run(
        [*SHELL, "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if (process.returncode != 0) != is_failure_expected:
        raise RuntimeError(f"exit status {process.returncode} from\n{script}\n{process.stdout}")
    return process.stdout


def run_shell_snippet(snippet):
    subprocess.run([*SHELL, "-n"], input=snippet.code, text=True, check=True)
    return run_shell(
        SETUP_COMMAND.sub("", snippet.code),
        is_failure_expected="weald: error:" in (snippet.expected_output or ""),
    )


def run_python_snippet(snippet, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(snippet.code, f"<snippet at line {snippet.line_number}>", "exec"), namespace)
    return output.getvalue()


def run_program(language, source):
    Path(f"snippet.{language}").write_text(source)
    return run_shell(
        f"{COMPILERS[language]} snippet.{language} $(pkg-config --cflags --libs weald) -o snippet\n"
        "./snippet"
    )


def run_fragments(language, fragments):
    """Runs `fragments` in order as the body of one main(), and returns the output of each."""
    includes = "".join(f"#include <{header}>\n" for header in HEADERS[language])
    print_separator = "putchar('\\f');\n" if language == "c" else "std::cout << '\\f';\n"
    body = print_separator.join(fragment.code for fragment in fragments)
    return run_program(language, f"{includes}int main(void) {{\n{body}}}\n").split("\f")


def run_snippets(snippets):
    """Runs `snippets` in the working directory, and yields each with its output."""
    namespace = {"__name__": "__main__"}
    fragments = {}
    for snippet in snippets:
        if snippet.language == "python":
            yield snippet, run_python_snippet(snippet, namespace)
        elif snippet.language == "sh":
            yield snippet, run_shell_snippet(snippet)
        elif "int main(" in snippet.code:
            yield snippet, run_program(snippet.language, snippet.code)
        else:
            fragments.setdefault(snippet.language, []).append(snippet)
    for language, language_fragments in fragments.items():
        yield from zip(language_fragments, run_fragments(language, language_fragments), strict=True)


def normalize_output(output):
    lines = MACHINE_DEPENDENT_TEXT.sub("<machine-dependent>", output).rstrip().splitlines()
    return "".join(line.rstrip() + "\n" for line in lines)


def is_output_expected(snippet, output):
    """Compares `output` with the page's, in which `...` matches any text."""
    return snippet.expected_output is None or doctest.OutputChecker().check_output(
        normalize_output(snippet.expected_output),
        normalize_output(output),
        doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1,
    )


def check_page(page_path):
    """Runs a page's snippets, and returns a description of each output that differs from the page.

    If WEALD_UPDATE_MANUAL is set, it also writes the actual outputs into the page.
    """
    page_text = page_path.read_text()
    mismatches = [
        (snippet, output)
        for snippet, output in run_snippets(parse_snippets(page_text))
        if not is_output_expected(snippet, output)
    ]
    if mismatches and os.environ.get("WEALD_UPDATE_MANUAL"):
        for snippet, output in sorted(mismatches, key=lambda pair: pair[0].output_span)[::-1]:
            start, end = snippet.output_span
            lines = "".join(line.rstrip() + "\n" for line in output.splitlines())
            page_text = page_text[:start] + lines + page_text[end:]
        page_path.write_text(page_text)
    return [
        f"{page_path}:{snippet.line_number}:\n{snippet.code}"
        f"Expected:\n{snippet.expected_output}Actual:\n{output}"
        for snippet, output in mismatches
    ]
