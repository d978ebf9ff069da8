"""Everything in the core explains itself. pytest runs the examples, as doctests."""

import ast
import re

import pytest

from tests.builders import ROOT

FILES = sorted((ROOT / "cod_lib/core").glob("[a-z]*.py"))


def public(body):
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            yield node
            yield from public(node.body) if isinstance(node, ast.ClassDef) else ()


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_docstring_has_every_parameter_what_is_returned_and_an_example(file):
    for node in public(ast.parse(file.read_text()).body):
        text = ast.get_docstring(node) or ""
        assert re.search(r"(?s)Examples\n-+\n.*>>> ", text), node.name
        is_property = any("property" in ast.unparse(each) for each in node.decorator_list)
        if isinstance(node, ast.FunctionDef) and not is_property:
            described = " ".join(re.findall(r"(?m)^([\w, ]+) : ", text)).replace(",", " ").split()
            names = [argument.arg for argument in node.args.args if argument.arg != "self"]
            assert described[: len(names)] == names, node.name
            returns = ast.unparse(node.returns) != "None"
            assert bool(re.search(r"(Returns|Yields)\n-+", text)) == returns, node.name
