"""Asks each language's own parser whether a file is well formed. It needs node and javac."""

import ast
import subprocess
import tempfile
import warnings
from pathlib import Path

COMMANDS = {
    ".js": ["node", "--check"],
    ".java": ["javac", "-proc:none", "-XDshould-stop.ifError=PARSE", "-XDshould-stop.ifNoError=PARSE"],
}


def parses(path: str, text: str) -> bool | None:
    """Returns whether the text parses, or None for a language that is not checked."""
    suffix = Path(path).suffix
    if suffix == ".py":
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
        except SyntaxError:
            return False
        return True
    if suffix not in COMMANDS:
        return None
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, Path(path).name)
        file.write_text(text)
        return subprocess.run([*COMMANDS[suffix], file], capture_output=True, check=False).returncode == 0
