"""Keys and tokens. A hit blocks a release or refuses a dataset, so ordinary code and prose must give none."""

import re

from goldgate.production.redaction.spans import Span, disjoint

_LONG_WORD = re.compile(r"[!-~]{16}")
_VENDOR = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?:ant|proj|svcacct|admin|or|lf|live|test)-[\w-]{12,}+
      | sk-[A-Za-z0-9]{20}[\w-]*+
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | gh[pousr]_[A-Za-z0-9]{30,}+ | github_pat_\w{30,}+ | glpat-[\w-]{20,}+
      | xox[abeprs]-\d[A-Za-z0-9-]{10,}+ | xapp-\d-[A-Za-z0-9-]{10,}+
      | hooks\.slack\.com/services/T[A-Z0-9]{6,14}/B[A-Z0-9]{6,14}/[A-Za-z0-9]{20,}+
      | AIza[\w-]{30,}+ | ya29\.[\w-]{30,}+ | GOCSPX-[\w-]{20,}+
      | (?:[sr]k_(?:live|test)|(?:live|test)_g?sk|whsec)_[A-Za-z0-9]{16,}+
      | (?:hf|gsk|npm|pnu|pnb|shpat|dop_v1|lsv2_pt|lsv2_sk)_[A-Za-z0-9]{30}\w*+
      | (?:xai|pplx)-[A-Za-z0-9]{40,}+ | pypi-AgE[\w-]{40,}+
      | SG\.[\w-]{20,24}\.[\w-]{40,}+
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}+
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[nr]|[A-Za-z-]{4,12}: [^\n\\]{1,80})*+"
    r"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s\\]*+(?:-----END [A-Z ]{0,30}-----)?"
)
_IN_URL = re.compile(r"://([^\s:/@]{0,64}+):([^\s/@\"']{4,128}+)@(?!localhost|127\.0\.0\.1)[\w\[]")
_ASSIGNED = re.compile(
    r"(?:(?:api[_ -]?key|secret(?:[_ -]?access)?(?:[_ -]?key)?|(?:access|auth|api|bot|refresh|session)[_ -]?token"
    r"|password|passwd)\\?[\"']?[ \t]{0,4}(?:[:=]|is )[ \t]{0,4}\\?[\"']?|bearer |authorization\W{1,6}basic )"
    r"([\w+/~.-]{16,}+={0,2})(?![(\[])",
    re.IGNORECASE | re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"redacted|example|your|dummy|placeholder|change-?me|xxxx|\*\*\*|[{}<>$]|^%\("
    r"|^user\d+$|^(?:my)?(?:pass(?:word|wd)?|pwd|secret)$",
    re.IGNORECASE,
)
_CHANGE_OF_CLASS = re.compile(r"(?=[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z])")


def _looks_random(value: str) -> bool:
    """Names in code keep to one class of character for long stretches; generated secrets do not."""
    changes = len(_CHANGE_OF_CLASS.findall(value))
    return any(map(str.isdigit, value)) and changes >= max(4, len(value) // 6) and not _PLACEHOLDER.search(value)


def find_credentials(text: str) -> list[Span]:
    """Vendors' keys, private keys, passwords in URLs, and random values given as a key, token or password."""
    if not _LONG_WORD.search(text):
        return []
    places = [match.span() for pattern in (_VENDOR, _PRIVATE_KEY) for match in pattern.finditer(text)]
    places += [m.span(2) for m in _IN_URL.finditer(text) if m[1] != m[2] and not _PLACEHOLDER.search(m[2])]
    places += [
        (m.start(1), m.start(1) + len(m[1].rstrip("."))) for m in _ASSIGNED.finditer(text) if _looks_random(m[1])
    ]
    return disjoint(Span(start, end, "credential") for start, end in places)
