"""Takes keys and passwords out of a log's text."""

import re
from collections.abc import Iterable

from evosmith import redacted

MARK = "[key]"

_NAME = (
    r"(?:api|access|secret|private|account|subscription|encryption|signing|master)[_ -]?key"
    r"|(?-i:_KEY)|token|secret|passw(?:or)?d|passphrase|[_-]pass|[_-]pwd|credentials?"
)
_QUOTE = r"""\\{0,3}["'`]"""  # JSON within JSON has its quotes escaped.
_BARE = r"""[^\s"'`\\,;&()<>{}\[\]]"""

# In each pattern, the group is the key.
_BY_SHAPE = [
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z))",
    r"\b((?:sk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{16,})",
    r"\b((?:gh[opsur]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_|pypi-|whsec_|AIza|ya29\.)"
    r"(?=[\w-]{0,200}[A-Z\d])[\w-]{20,})",
    r"\b((?:AKIA|ASIA)[A-Z\d]{16})\b",
    r"\b(eyJ[\w-]{8,2000}\.[\w-]{8,8000}\.[\w-]*)",
    r"hooks\.slack\.com/services/([\w/]{20,})",
]
_BY_PLACE = [
    r"""://[^/\s@:"']{0,99}:([^/\s"']{1,199})@""",
    rf"(?i:authorization(?:{_QUOTE})?[ \t]{{0,9}}[:=][ \t]{{0,9}}(?:{_QUOTE})?(?:bearer|basic|token) )({_BARE}{{6,}})",
    rf"(?i:\bbearer )((?={_BARE}{{0,99}}\d){_BARE}{{12,}})",
    r"""(?i:cookie: )([^\n"']{12,})""",
    rf"\bcurl [^\n]{{0,300}}?(?:-u|--user) [\"']?[\w.@-]{{1,99}}:({_BARE}+)",
    rf"\bmysql\w{{0,9}} [^\n]{{0,200}}?(?<= )-p({_BARE}{{4,}})",
    rf"--(?:password|token|api-key|secret)[ =](?!-)({_BARE}{{6,}})",
    rf"(?i:[?&](?:key|sig|signature)=)({_BARE}{{12,}})",
    # A name, then a value that is quoted, or is set as in a shell, or has a digit. Code such as `token = x` stays.
    rf"""(?i:{_NAME})(?:{_QUOTE})?[ \t]{{0,9}}[=:][ \t]{{0,9}}{_QUOTE}([^\n"'`\\]{{6,}})""",
    r"""(?:_KEY|APIKEY|TOKEN|SECRET|PASSW(?:OR)?D|_PASS|_PWD)=(?![$\[])([^\s"'`\\]{4,})""",
    rf"(?im:^[ \t]{{0,40}}\w{{0,40}}passw(?:or)?d: )({_BARE}{{6,}})$",
    rf"(?i:{_NAME})(?:[ \t]{{0,9}}[=:][ \t]{{0,9}}| is:? )(?:{_QUOTE})?((?={_BARE}{{0,99}}\d){_BARE}{{8,}})",
]
_PATTERNS = [re.compile(pattern) for pattern in _BY_SHAPE + _BY_PLACE]
_LONG_WORD = re.compile(r"[A-Za-z\d+_-]{32,}")


def keys_in(texts: Iterable[str]) -> list[str]:
    """The keys that can be told from words, longest first. One that is named once may be used bare elsewhere."""
    found = {match[1].rstrip(".") for text in texts for pattern in _PATTERNS for match in pattern.finditer(text)}
    distinct = [key for key in found if len(key) >= 8 and re.search(r"\d", key) and re.search("[A-Za-z]", key)]
    return sorted(distinct, key=lambda key: (-len(key), key))


def without_keys(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` keys, those in the environment, and whatever looks like one."""
    text = redacted(text)
    for pattern in _PATTERNS:
        text = pattern.sub(_marked, text)
    for key in known:
        text = text.replace(key, MARK)
    return _LONG_WORD.sub(lambda word: MARK if _looks_random(word[0]) else word[0], text)


def _marked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + MARK + match.string[match.end(1) : match.end()]


def _looks_random(word: str) -> bool:
    """A commit's hash has one case, and a long name has few digits."""
    return word not in (word.lower(), word.upper()) and len(re.findall(r"\d[A-Za-z]", word)) >= 3
