import re

import pytest

from cod_lib.cli.arguments import make_parser
from cod_lib.cli.notebook_files import declared_parameters, packaged_notebooks
from cod_lib.reading.option_names import OPTIONS, with_flags


@pytest.mark.parametrize(
    ("message", "in_the_terminal"),
    [
        ("See `flag_share`.", "See --flag-share."),
        ("Pass `regression=True`.", "Pass --regression."),
        ("Use `date='signed up'`.", "Use --date 'signed up'."),
        ("As in `map=['0=no', '1=yes']`.", "As in --map 0=no 1=yes."),
        (
            "Where `Shell weight` > 2 and `class` == 1.",
            "Where `Shell weight` > 2 and `class` == 1.",
        ),
        ("The column `id=$x`.", "The column `id=$x`."),
    ],
)
def test_a_parameter_becomes_its_flag_and_the_users_text_stays(message, in_the_terminal):
    assert with_flags(message) == in_the_terminal


def test_every_option_is_both_a_notebooks_parameter_and_a_flag(capsys):
    parameters = set().union(*map(declared_parameters, packaged_notebooks().glob("*.ipynb")))
    for command in ("run", "diff", "next"):
        with pytest.raises(SystemExit):
            make_parser().parse_args([command, "--help"])
    flags = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    assert set(OPTIONS.split("|")) - parameters == {"top"}
    assert {with_flags(f"`{name}`") for name in OPTIONS.split("|")} <= flags
