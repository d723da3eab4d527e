"""The check that a host makes before each use of a tool."""

import re
from collections.abc import Mapping

from ....shared.errors import InvalidRequest
from ....shared.limits import MAX_NAME_CHARS
from ....shared.rules import Judgement
from ..folder import Folder, redacted
from .approvals import Approvals
from .model import Verdict, answer_for
from .paths import first_outside

_TOOL = re.compile(rf"\w[\w.:/@-]{{0,{MAX_NAME_CHARS - 1}}}", re.ASCII)


def check(folder: Folder, tool: str, arguments: Mapping[str, object]) -> Verdict:
    if not _TOOL.fullmatch(tool):
        raise InvalidRequest(f"{tool[:80]!r} is not a tool's name: use letters, digits and _.:/@-")
    judgement = Approvals(folder).in_force().decide(tool.lower())
    if judgement.decision == "allow" and (outside := first_outside(folder.root, arguments)):
        said = f"{outside.key}={redacted(outside.text)[:200]}".lstrip("=")
        said = said.encode(errors="backslashreplace").decode()  # a path need not be UTF-8
        judgement = Judgement("ask", f"{said} is outside the workspace")
    return Verdict(tool, answer_for(judgement.decision), redacted(judgement.rule))
