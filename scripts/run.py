"""Run a command in the project's virtual environment, which is made when needed.

python scripts/run.py eigenfaces demo
python scripts/run.py pytest
python scripts/run.py python scripts/benchmark_pca.py
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def install(extras: str) -> None:
    """Install the project with `extras`, unless this checkout's pyproject.toml already is."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamp = ENVIRONMENT / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}; this happens once.", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True)
    pip = [str(PROGRAMS / "python"), "-m", "pip", "--disable-pip-version-check", "--quiet"]
    if subprocess.call([*pip, "install", "--editable", f".{extras}"], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_text(wanted)


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit("eigenfaces needs Python 3.11 or later.")
    # A first demo should not wait for the test tools.
    install("" if command[0] == "eigenfaces" else "[dev]")
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", "")])
    program = shutil.which(command[0], path=path)
    if program is None:
        sys.exit(f"{command[0]}: no such command in {PROGRAMS} or on the PATH.")
    with subprocess.Popen([program, *command[1:]], env={**os.environ, "PATH": path}) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to answer.
        return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
