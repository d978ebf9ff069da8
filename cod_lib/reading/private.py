"""Keep secrets and whole paths out of what we write."""

import re
from collections.abc import Iterable, Iterator

# By its last word, so that `max_tokens` and `tokenizer` are none.
SECRET_NAME = r"(?i:\b\w*?(?:key|token|secret|password|passwd|pwd|credentials?|auth|authorization))"
_VALUE = r"""(?:\\?(['"])(?P<quoted>.+?)\\?\1|(?P<bare>[^\s,&)'"]+))"""
_SECRET = rf"""{SECRET_NAME}(?:\s*=|\\?['"]\s*:)\s*{_VALUE}"""
_IN_ADDRESS = r"(?<=://)(?P<bare>[^\s/@]+)(?=@)"
_FOLDERS = r"""(?:^|(?<=['"=\s(]))(?:~?/|[A-Za-z]:\\)(?:[^/\\'"\n,=]*[/\\]+)*(?=[^/\\'"\n])"""
SHORTEST_SECRET = 6  # a shorter value would also match ordinary words and numbers


def secrets_in(text: str) -> Iterator[str]:
    """The values in text such as api_key="…", or in an address such as https://me:…@host."""
    for pattern in (_SECRET, _IN_ADDRESS):
        for found in re.finditer(pattern, text):
            yield found.groupdict().get("quoted") or found["bare"]


def masked(text: str, secrets: Iterable[str] = ()) -> str:
    """With *** for each of the `secrets`, and for any that the text itself shows to be one."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***") if len(secret) >= SHORTEST_SECRET else text

    def hidden(found: re.Match) -> str:
        start, end = found.span("quoted" if found.groupdict().get("quoted") else "bare")
        return f"{found.string[found.start() : start]}***{found.string[end : found.end()]}"

    return re.sub(_IN_ADDRESS, hidden, re.sub(_SECRET, hidden, text))


def public(text: str, secrets: Iterable[str] = ()) -> str:
    """Masked, and with only the last part of each whole path."""
    return re.sub(_FOLDERS, "", masked(text, secrets))
