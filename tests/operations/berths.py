"""An HTML source whose page a test redesigns between runs."""

from tests.support import HTML, css

ROWS = (("North quay", "12.45", "Ore"), ("South quay", "9.15", "Grain"), ("Ferry ramp", "7.65", "Cars"))
ROWS += (("Oil jetty", "15.85", "Diesel"),)
FIELDS = (
    css("berth", ".name", required=True),
    css("depth", ".depth", "decimal(6,2)", unit="m", range=[0, 60], required=True),
    css("cargo", ".cargo"),
)


def page(
    rows=ROWS, *, row="berth", depth="depth", cargo="cargo", depth_label="Depth (m)", cargo_label="Cargo", note=""
):
    items = "".join(
        f'<li class="{row}"><h2 class="name">{cells[0]}</h2><dl>'
        f'<dt>{depth_label}</dt><dd class="{depth}">{cells[1]}</dd>'
        f'<dt>{cargo_label}</dt><dd class="{cargo}">{cells[2]}</dd></dl></li>'
        for cells in rows
    )
    return f"<html><body><h1>Berths</h1><ul>{items}</ul><!-- {note} --></body></html>"


class Berths:
    def __init__(self, space, site):
        self.space, self.site = space, site
        space.add("berths", f"{site.url}/berths", list(FIELDS), {"kind": "html", "rows": "li.berth"})

    def show(self, *rows, **design):
        self.site.serve("/berths", page(*rows, **design), HTML)

    def collect(self, *rows, **design):
        self.show(*rows, **design)
        return self.space.run("berths")

    def exported(self):
        return tuple(tuple(row.values()) for row in self.space.export("berths"))

    def repairs(self):
        return self.space.cli("repairs", "list", "--json").json

    def audited(self):
        return [(line["actor"], line["action"]) for line in self.space.cli("audit", "--json").json]


def rungs(run):
    return {name: found["rung"] for name, found in run["provenance"].items()}
