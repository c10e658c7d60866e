"""Compile the kernels into the wheel. docs/installing.md describes the result and the setting."""

import os
import subprocess
import sys
from importlib.metadata import version as installed_version
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        levels = os.environ.get("FASTTREE_LEVELS", "").replace(",", " ").split()
        if version == "editable" or levels == ["none"]:
            return
        self.folder = TemporaryDirectory()  # it lasts as long as the hook
        if self._compile(levels):
            build_data["force_include"][self.folder.name] = "fasttree/kernels/shipped"
            build_data["pure_python"], build_data["infer_tag"] = False, True
            # The code calls numba's C functions, so it is used only with these very releases.
            build_data["dependencies"] += [
                f"{name}=={installed_version(name)}" for name in ("numba", "llvmlite")
            ]
        elif levels:
            raise RuntimeError(f"Could not compile for FASTTREE_LEVELS={','.join(levels)}.")
        else:
            self.app.display_warning(
                "Could not compile the kernels: they will compile on first use."
            )

    def _compile(self, levels: list[str]) -> bool:
        # Shipped code is for numba's default settings, whatever the builder's own are.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("NUMBA_") or name == "NUMBA_CACHE_DIR"
        }
        environment.pop("PYTHONSAFEPATH", None)  # the package must come from the working folder
        command = [sys.executable, "-m", "fasttree.kernels.precompile", self.folder.name]
        command += [f"--level={level}" for level in levels]
        return subprocess.run(command, cwd=self.root, env=environment).returncode == 0
