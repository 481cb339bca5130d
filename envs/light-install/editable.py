"""A build hook for `pip install -e ./envs`: it puts the checkout ahead of the copy that a full install may have."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CheckoutFirst(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if version != "editable":
            return
        self._scratch = TemporaryDirectory()
        path_file = Path(self._scratch.name, "fantomes_envs.pth")
        # Python runs a line of a .pth file that starts with `import`. A plain path would come after site-packages.
        path_file.write_text(f"import sys; sys.path.insert(0, {self.root!a})\n", "ascii")
        build_data["force_include_editable"] = {str(path_file): path_file.name}
