"""Mistakes in the user's input, and the helpers that word the messages about them."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral


class InputError(ValueError):
    """A mistake that the user can correct. The message names the cause and the remedy.

    Examples
    --------
    >>> try:
    ...     require_whole_number("folds", 1, least=2)
    ... except InputError as error:
    ...     print(error)
    `folds` must be a whole number of at least 2, not 1.
    """

    def _render_traceback_(self) -> list[str]:
        """IPython's documented hook, by which a notebook shows the message without a traceback."""
        return [f"{type(self).__name__}: {self}"]


class InputWarning(UserWarning):
    """The work goes on, but the user should check a choice that was made for them.

    Examples
    --------
    >>> with warnings.catch_warnings(action="ignore", category=InputWarning):
    ...     warn("This is not shown.")
    """


def warn(message: str, category: type[InputWarning] = InputWarning) -> None:
    """Warn the user. The `cod` command prints it as one line, and a notebook under the cell.

    Parameters
    ----------
    message : str
        What to check, in whole sentences.
    category : subclass of InputWarning
        The class of the warning.

    Examples
    --------
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     warn("Two rows have no class.")
    >>> caught[0].message
    InputWarning('Two rows have no class.')
    """
    warnings.warn(message, category, stacklevel=2)


def resolve_name(typed: str, known: Iterable[str], kind: str) -> str:
    """Find the known name that the user means, in upper or lower case.

    Parameters
    ----------
    typed : str
        What the user wrote.
    known : iterable of str
        The valid names.
    kind : str
        What they are names of, for the error message.

    Returns
    -------
    str
        The name as `known` spells it.

    Raises
    ------
    InputError
        If there is no such name. The message suggests the closest ones.

    Examples
    --------
    >>> resolve_name("wj48", ["NB", "wJ48"], "algorithm")
    'wJ48'
    """
    known = list(known)
    if typed in known:
        return typed
    matches = [name for name in known if name.casefold() == typed.casefold()]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"Unknown {kind} {typed!r}. {did_you_mean(typed, known)}")


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """Suggest what a misspelt name should have been.

    Parameters
    ----------
    typed : str
        What the user wrote.
    known : iterable of str
        The valid names.

    Returns
    -------
    str
        A sentence with the closest names, or with all of them if none is close.

    Examples
    --------
    >>> did_you_mean("irsi", ["iris", "wine"])
    'Did you mean iris?'
    """
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), by_folded, n=3)
    if close:
        return f"Did you mean {' or '.join(by_folded[name] for name in close)}?"
    return f"Choose from: {', '.join(by_folded.values())}."


def require_whole_number(name: str, value: object, least: int) -> int:
    """Check that a parameter is a whole number, and large enough.

    Parameters
    ----------
    name : str
        The parameter's name, for the error message.
    value : object
        What the user gave.
    least : int
        The smallest valid value.

    Returns
    -------
    int
        The value as a Python integer.

    Raises
    ------
    InputError
        If it is anything else.

    Examples
    --------
    >>> require_whole_number("folds", 10, least=2)
    10
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def join_names(items: Iterable[str], most: int = 6) -> str:
    """List names in a sentence, and count those for which there is no room.

    Parameters
    ----------
    items : iterable of str
        The names.
    most : int
        The longest list to write out.

    Returns
    -------
    str
        The names, with commas between them and "and" before the last.

    Examples
    --------
    >>> join_names(["NB", "MLP", "SLP", "wJ48"], most=3)
    'NB, MLP and 2 more'
    """
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
