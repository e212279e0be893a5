"""Running real programs around the installed `oplint` command."""

import os
import subprocess
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))


def run(*command, cwd, **variables):
    """Run with this interpreter's scripts first on the PATH. `stdout` holds both streams."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("GIT_", "GITHUB_"))}
    environment = inherited | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"} | variables
    words = [str(word) for word in command]
    return subprocess.run(
        words, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
    )
