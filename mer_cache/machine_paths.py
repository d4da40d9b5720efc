"""Recognise an absolute path in a text. A bundle must not reveal the paths of the machine that made it."""

import re

AFFECTS_RESULTS = False

# Such as /home/ann, ~/videos, C:\Users, \\server\share or file:///home, at the start of the text or of a word in it.
ABSOLUTE_PATH = re.compile(
    r"""(?:^|[\s"'(=,;]) (?: /[^\s/][^/]{0,255}(?<!\s)/ | ~[\w.-]{0,32}[/\\][^\W\d] | [A-Za-z]:[/\\] | \\\\\w
    | (?:file|smb):/ )""",
    re.VERBOSE,
)
