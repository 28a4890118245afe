"""Pages whose rows only a script can show, and the processes that a browser leaves."""

import subprocess

from tests.support import HTML, css

FIELDS = [css("n", "b", "int", required=True)]
LIST = {"kind": "html", "rows": "li.row"}
_HELPERS = """
const list = document.querySelector("ul");
const add = (...ns) => ns.forEach(n => list.insertAdjacentHTML("beforeend", `<li class="row"><b>${n}</b></li>`));
const load = (url, options) => fetch(url, options).then(r => r.json()).then(ns => add(...ns)).catch(() => {});
"""


def shell(script, markup=""):
    return f"<html><body><ul></ul><script>{_HELPERS}</script>{markup}<script>{script}</script></body></html>"


def add_rendered(space, url, name="s", *, fields=FIELDS, container=LIST, transport=None, **entry):
    space.add(name, url, fields, container, transport={"render": True, **(transport or {})}, **entry)


def add_page(site, space, script, markup="", **entry):
    add_rendered(space, site.serve("/", shell(script, markup), HTML), **entry)


def numbered(first, last):
    return {"kind": "template", "params": {"n": {"range": [first, last]}}}


def paths(site):
    return [visit.path for visit in site.pages_visited]


def processes_using(folder):
    """Ids and command lines. Chromium's processes name their profile, which is under the temporary folder."""
    lines = subprocess.run(["ps", "-eww", "-o", "pid=,args="], capture_output=True, text=True, check=True).stdout
    return {int(line.split()[0]): line for line in lines.splitlines() if f"{folder}/catalog-browser-" in line}
