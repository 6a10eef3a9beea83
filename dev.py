"""Sets up a checkout and runs its development tasks. It needs Python 3.11 or later, and Node for lint and scripts.

python dev.py build [OPTION...]   build the example sites into dist/
python dev.py test [OPTION...]    run the tests; --quick leaves out the browser, Spark, database and slow ones
python dev.py bench [OPTION...]   time the benchmark workloads; --help says how
python dev.py lint                check the Python and the JavaScript, and that the bundles are up to date
python dev.py scripts             bundle the modules in templates/scripts/ into the *.min.js files there
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
BIN = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
NODE_MODULES = ROOT / "node_modules"
SCRIPTS = ROOT / "templates" / "scripts"
QUICK_TESTS = "not browser and not spark and not database and not slow"


def build(*options: str) -> None:
    install_python_packages(None)
    run(BIN / "dmgen", "build", *options)


def test(*options: str) -> None:
    install_python_packages("test")
    selection = ["-m", QUICK_TESTS] if "--quick" in options else []
    others = [option for option in options if option != "--quick"]
    run(BIN / "pytest", "--numprocesses=auto", "--maxprocesses=4", *selection, *others)


def bench(*options: str) -> None:
    install_python_packages("test")
    run(BIN / "python", "benchmarks/workloads.py", *options)


def lint() -> None:
    install_python_packages("lint")
    run(BIN / "ruff", "check")
    run(BIN / "ruff", "format", "--check")
    run(BIN / "mypy")
    run(BIN / "lint-imports")
    install_node_packages()
    run(node_tool("eslint"), "--max-warnings=0")
    run(node_tool("tsc"))
    for path, script in bundles().items():
        if not path.is_file() or path.read_bytes() != script:
            sys.exit(f"{path.relative_to(ROOT)} is out of date. Run `python3 dev.py scripts`, and commit the result.")


def scripts() -> None:
    install_node_packages()
    for path, script in bundles().items():
        path.write_bytes(script)


def bundles() -> dict[Path, bytes]:
    """Returns the content that each bundle should have."""
    by_name = json.loads(run("node", "bundle_scripts.js", capture=True))
    return {SCRIPTS / f"{name}.min.js": script.encode() for name, script in by_name.items()}


def run(program: Path | str, *arguments: str, capture: bool = False) -> bytes:
    """Runs a program in the checkout, and exits if it fails. With `capture`, it returns the program's output."""
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"}
    stdout = subprocess.PIPE if capture else None
    result = subprocess.run([program, *arguments], cwd=ROOT, env=environment, stdout=stdout)
    if result.returncode:
        sys.exit(result.returncode)
    return result.stdout or b""


def node_tool(name: str) -> Path:
    return NODE_MODULES / ".bin" / (f"{name}.cmd" if os.name == "nt" else name)


def file_digest(name: str) -> str:
    return hashlib.sha256((ROOT / name).read_bytes()).hexdigest()[:12]


def install_python_packages(group: str | None) -> None:
    """Installs dmgen and a dependency group into .venv/, unless that was done for this pyproject.toml."""
    stamp = ENVIRONMENT / f"installed-{group}-{file_digest('pyproject.toml')}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True)
        run(BIN / "python", "-m", "pip", "install", "--quiet", "pip>=25.1")
    requirements = ["--editable", ".[all]", "--group", group] if group else ["--editable", "."]
    run(BIN / "python", "-m", "pip", "install", "--quiet", *requirements)
    stamp.touch()


def install_node_packages() -> None:
    """Installs the JavaScript tools into node_modules/, unless that was done for this package-lock.json."""
    stamp = NODE_MODULES / f".installed-{file_digest('package-lock.json')}"
    if stamp.exists():
        return
    npm = shutil.which("npm") or sys.exit("This task needs Node 20 or later with npm, and npm is not on PATH.")
    print(f"Installing into {NODE_MODULES} ...", file=sys.stderr)
    run(npm, "ci", "--include=dev", "--no-audit", "--no-fund")
    stamp.touch()


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["build", *options]:
            build(*options)
        case ["test", *options]:
            test(*options)
        case ["bench", *options]:
            bench(*options)
        case ["lint"]:
            lint()
        case ["scripts"]:
            scripts()
        case _:
            sys.exit(__doc__)
