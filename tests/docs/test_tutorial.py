import re
import shlex
import subprocess
from pathlib import Path

from tests.support import HTML, ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
_COMMAND = re.compile(r"^.*<<'END'\n(?:.*\n)*?END$|^.+$", re.MULTILINE)


def test_the_commands_print_what_the_tutorial_shows(space, site, tmp_path, monkeypatch):
    """The test's own server stands in for `http.server`. `make test-install` runs `serve`."""
    monkeypatch.delenv("CATALOG_HOME")
    monkeypatch.chdir(tmp_path)
    # As on a machine with no browser, where no witness looks at the repair.
    monkeypatch.setenv("CATALOG_BROWSER", str(tmp_path / "no-browser"))
    page = tmp_path / "feeds/site/moorings.html"
    site.routes["/moorings.html"] = lambda visit: visit.reply(page.read_bytes(), headers={"Content-Type": HTML})

    def printed_by(command):
        if command.startswith("cd "):
            monkeypatch.chdir(Path(command[3:]))
        elif command.endswith(("&", " serve")):
            pass
        elif command.startswith("catalog-crawler "):
            done = space.cli(*shlex.split(command, comments=True)[1:])
            assert done.code == int(command.partition("# exits with ")[2] or 0), done.err
            return done.err + done.out
        else:
            subprocess.run(command, shell=True, check=True)
        return ""

    shown = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "sh":
            printed = "".join(map(printed_by, _COMMAND.findall(block.replace("http://127.0.0.1:8766", site.url))))
            continue
        for line in block.splitlines():
            assert re.search(".*".join(re.escape(part.strip()) for part in line.split("…")), printed), printed
            shown.append(line)
    assert len(shown) > 10
    assert space.run("moorings")["state"] == "published"
