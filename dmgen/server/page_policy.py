"""The Content-Security-Policy of pages that hold what users wrote. It is a second line, behind escaping."""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path

from dmgen.cache.folders import entries_under
from dmgen.site.templating import BUILT_IN_TEMPLATES

_INLINE_SCRIPT = re.compile(rb"<script>(.*?)</script>", re.DOTALL)


def content_security_policy(root: Path | None = None) -> str:
    """Such a page loads nothing from elsewhere, or an image's address could carry its viewer's rows to its author.

    Given a project, the scripts that stand in the site's templates may run. Vega compiles its expressions.
    """
    entries = [BUILT_IN_TEMPLATES / "base.html", *entries_under(root / "templates")] if root else []
    templates = [path for path in entries if path.suffix == ".html"]
    scripts = {script for path in templates for script in _INLINE_SCRIPT.findall(path.read_bytes())}
    hashes = sorted(f" 'sha256-{base64.b64encode(hashlib.sha256(each).digest()).decode()}'" for each in scripts)
    return (
        f"default-src 'self' data: blob:; script-src 'self' 'unsafe-eval'{''.join(hashes)}; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'self'"
    )
