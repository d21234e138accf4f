"""Puts the package patchsleuth.v1, generated from proto/, into the wheel."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Stubs(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder, protos = tempfile.TemporaryDirectory(), Path(self.root, "../../proto")
        outputs = [f"--{kind}_out={self.folder.name}" for kind in ("python", "pyi", "grpc_python")]
        files = sorted(file.relative_to(protos) for file in protos.glob("patchsleuth/v1/*.proto"))
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, *files], cwd=protos, check=True)
        build_data["force_include"][f"{self.folder.name}/patchsleuth"] = "patchsleuth"
