"""Messages name an option as Python and the notebooks do: `date_format`, or `missing='drop'`.

The terminal and the report show it as the command's flag.
"""

import ast
import re
import shlex

OPTIONS = (
    "algorithms|by|columns|date|date_format|deadline|detail|drop|filter|flag_share|fold|folds|id|"
    "jobs|map|metric|missing|model|new|noise|nominal|numeric|old|out|positive|prediction|"
    "probabilities|regression|repeat|repeats|scheduler|seed|source|split|target|task|tasks|test|"
    "threshold|timeout|top|truth"
)
_OPTION = re.compile(f"`({OPTIONS})(?:=([^`]+))?`")


def with_flags(message: str) -> str:
    return _OPTION.sub(_as_flag, message)


def _as_flag(option: re.Match) -> str:
    try:
        value = ast.literal_eval(option[2] or "True")
    except (ValueError, SyntaxError):  # the user's own text
        return option[0]
    values = [] if value is True else value if isinstance(value, list) else [value]
    return shlex.join([f"--{option[1].replace('_', '-')}", *map(str, values)])
