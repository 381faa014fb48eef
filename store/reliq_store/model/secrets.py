"""What counts as a secret."""

import re

HIDDEN = "***"
# A shorter value, such as a version or a region, would match all over innocent output.
SHORTEST = 6
# Its group is the password. A port and a comma are more likely a row of a table.
URL_PASSWORD = r"""://[^\s:/?#"<>]{0,256}+:(?![0-9]++[,;|])([^\s/?#"<>]{1,512})@"""

_ENDS_A_WORD = ("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY")
_WORDS = {"PASS", "AUTH", "AUTHORIZATION", "CREDENTIAL", "CREDENTIALS", "COOKIE", "WEBHOOK", "JWT"}
_LATER_WORDS = {"KEY", "KEYS", "PWD", "PAT", "PW"}
_SAYS_WHERE = {"FILE", "PATH", "DIR", "SOCK"}


def is_secret_name(variable: str) -> bool:
    """Whether a variable's name suggests that its value is a secret."""
    words = variable.upper().split("_")
    return words[-1] not in _SAYS_WHERE and (
        not _WORDS.isdisjoint(words)
        or not _LATER_WORDS.isdisjoint(words[1:])
        or any(word.rstrip("0123456789").endswith(_ENDS_A_WORD) for word in words)
    )


def url_passwords(text: str) -> list[str]:
    if "://" not in text:
        return []
    return re.findall(URL_PASSWORD, text) + re.findall(r"(?i)[?&]password=([^&\s]+)", text)
