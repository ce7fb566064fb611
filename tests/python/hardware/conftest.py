"""A library is loaded once per process, so tests with a stand-in run their code in a child."""

import ast
import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import target

SERVER = """
import sys, warnings
warnings.simplefilter("error")
for line in sys.stdin:
    *statements, expression = eval(line)
    try:
        for statement in statements:
            exec(statement)
        print(repr(eval(expression)), flush=True)
    except BaseException as error:
        print(repr(f"{type(error).__name__}: {error}"), flush=True)
"""


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """Builds a source of tests/stand_ins as the library `soname`, alone in its folder."""

    @functools.cache
    def build(source, soname):
        headers = target("pathfinder").find_nvidia_header_directory("cudart")
        library = tmp_path_factory.mktemp("stand_in") / soname
        source = Path(__file__).parents[2] / "stand_ins" / source
        options = ["-std=c++20", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-isystem", headers]
        subprocess.run(["c++", *options, source, "-o", library], check=True)
        return library

    return build


@pytest.fixture(scope="module")
def interpreter():
    """Starts a child, and returns a function that runs statements and then an expression there.

    That gives the expression's value, which must be a literal, or "Type: message" for an exception.
    """
    with contextlib.ExitStack() as children:

        def start(**environment):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            environment = {**os.environ, "PYTHONIOENCODING": "utf-8", **environment}
            child = children.enter_context(
                subprocess.Popen([sys.executable, "-c", SERVER], env=environment, **pipes)
            )

            def ask(*code):
                print(repr(code), file=child.stdin, flush=True)
                return ast.literal_eval(child.stdout.readline())

            return ask

        yield start
