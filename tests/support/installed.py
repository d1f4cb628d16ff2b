"""goldgate installed outside the checkout, as a user has it."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGED = ("goldgate", "flows", "tasks", "deployments", "datasets")


def uv(*args):
    program = shutil.which("uv", path=f"{CHECKOUT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if program is None:
        pytest.skip("no uv, which `make test` installs")
    done = subprocess.run([program, *map(str, args)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def copy_source(place):
    for name in PACKAGED:
        shutil.copytree(CHECKOUT / name, place / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, place)
    return place


def install(requirement, venv):
    """Returns the command. Dependencies are this environment's, whose editable goldgate a plain path does not bring."""
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv / "bin" / "python", "--no-deps", "--compile-bytecode", requirement)
    (next(venv.glob("lib/python*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return [str(venv / "bin" / "goldgate")]
