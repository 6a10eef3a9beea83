"""Writes a scheduled GitHub workflow that runs `dmgen auto --once`."""

from __future__ import annotations

import re
from pathlib import Path

from dmgen.errors import DmError
from dmgen.state.database import STATE_FILE_PATTERNS

_PATH = ".github/workflows/auto.yml"
_SECRETS_PLACEHOLDER = "          # secrets\n"
DATA_KEY = "DMGEN_DATA_KEY"


def write_workflow(root: Path) -> tuple[Path, list[str]]:
    """Write the workflow file. Return its path, and the names of the secrets that the repository needs."""
    try:
        settings = [path.read_bytes() for path in (*root.glob("dmgen.toml"), *root.glob("sources/*/service.toml"))]
        names = sorted({name.decode() for each in settings for name in re.findall(rb"\$\{([A-Za-z_]\w*)\}", each)})
        lines = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in names)
        text = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
        text = text.replace(f"        env:\n{_SECRETS_PLACEHOLDER}", lines and f"        env:\n{lines}")
        text = text.replace("STATE_FILES", ",".join(STATE_FILE_PATTERNS))
        path = root / _PATH
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise DmError(f"{_PATH} is there already.", hint="remove it to get a new one") from None
    except OSError as error:
        raise DmError(f"{_PATH} cannot be written: {error.strerror}.") from None
    return path, [DATA_KEY, *names]
