"""An environment of its own that has the stand-in for nova-act."""

import json
import os
import shutil
import sysconfig
import venv
from pathlib import Path

KEY = "nova-key-1234567890"


class NovaEnvironment:
    def __init__(self, folder):
        venv.create(folder, symlinks=True)
        [packages] = folder.glob("lib/python*/site-packages")
        # Another folder of packages can bring the Playwright that nova-act pins.
        (packages / "playwright.pth").write_text(os.environ.get("CATALOG_TEST_PACKAGES", sysconfig.get_path("purelib")))
        self.package, self.python = packages / "nova_act", str(folder / "bin/python")
        (types := self.package / "tools/browser/interface/types").mkdir(parents=True)
        (types / "agent_redirect_error.py").write_text("class AgentRedirectError(Exception): pass")
        shutil.copy(Path(__file__).parent / "stand_in/nova_act.py", self.package / "__init__.py")

    @property
    def setting(self):
        return {"kind": "nova_act", "python": self.python, "api_key": "env:NOVA_KEY"}

    def plan(self, *steps):
        (self.package / "plan.json").write_text(json.dumps(steps))
        (self.package / "seen.jsonl").write_text("")

    def seen(self, key):
        notes = map(json.loads, (self.package / "seen.jsonl").read_text().splitlines())
        return [note[key] for note in notes if key in note]
