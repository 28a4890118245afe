from urllib.parse import urljoin, urlsplit

import pytest

from catalog_crawler.operations import drafts, fleet, repairs, search
from catalog_crawler.operations.consume import scan
from catalog_crawler.spec.routes import RouteBudget
from catalog_crawler.storage.model_calls import Call, ModelCalls
from catalog_crawler.storage.routes import Routes
from catalog_crawler.storage.workspace import Workspace
from catalog_crawler.web import console
from catalog_crawler.web.app import create_app
from tests.support import HTML, css, field
from tests.web.console.visiting import Visitor, draft_flow, text_of
from tests.web.world import ENTITLEMENT, HIDDEN, texts

ROUTES = [route for router in console.ROUTERS for route in router.routes]
MARKUP = "<i id=injected>\"'</i>"


def walk(visitor, *starts):
    """Each page that links lead to; of those that differ only in their parameters' values, one."""
    pending, pages, kinds = list(starts), {}, set()
    while pending:
        address = urlsplit(path := pending.pop())
        kind = address.path, tuple(pair.partition("=")[0] for pair in address.query.split("&"))[-1:]
        if kind in kinds or address.path.startswith("/api/"):
            continue
        kinds.add(kind)
        pages[path] = visitor.see(path)
        pending += [urljoin(path, link) for link in pages[path].xpath("//a/@href | //iframe/@src") if link[0] != "#"]
    return pages


def test_links_lead_to_every_page_and_none_tells_of_a_hidden_source(world):
    draft_flow(world.workspace)
    for name in ("berths", HIDDEN):
        call = Call(name, None, "repair", "small", name, 1200, 300)
        ModelCalls(world.workspace.ledger.database).reserve(call, world.workspace.policy().models)
        Routes(world.workspace.ledger.database).spend("zyte", name, RouteBudget(per_day=5))

    pages = walk(Visitor(world.app), "/")

    paths = {urlsplit(path).path for path in pages} | {"/sign-in"}
    assert [r.path for r in ROUTES if "GET" in r.methods and not any(map(r.path_regex.match, paths))] == []
    assert [path for path, page in pages.items() if HIDDEN in text_of(page)] == []
    assert "berths small 1 1,500" in text_of(pages["/spending"])
    assert "berths zyte 1" in text_of(pages["/spending"])
    for path, page in pages.items():
        if page.xpath("//main"):
            assert not page.xpath("//style | //*[@style] | //script[not(@src)]"), path
            assert not page.xpath("//form[@method='post'][not(.//input[@name='csrf_token'])]"), path
            assert not page.xpath("//input[not(@type='hidden' or @aria-label or ancestor::label)]"), path


def test_a_hidden_source_is_not_found_until_one_is_entitled(world):
    things, outsider, insider = world.hidden, Visitor(world.app), Visitor(world.app, "viewer", ENTITLEMENT)
    for path in (
        f"/sources/{HIDDEN}",
        f"/runs/{things.run}/files/{things.file}/page",
        f"/repairs/{things.repair}/before",
        f"/reviews/{things.review}",
        f"/shapes/{things.draft}/page",
        f"/shapes/{HIDDEN}/fields",
    ):
        assert "Oil jetty" not in text_of(outsider.see(path, 404))
        insider.see(path)


def test_no_form_is_taken_without_its_token_or_from_a_viewer(world):
    things, approver, viewer = world.shown, Visitor(world.app), Visitor(world.app, "viewer")
    values = {"name": things.name, "run_id": things.held, "draft": things.draft, "reference": things.draft}
    form = {"revision": "0", "url": "x", "start": "a", "end": "b", "to": 1, "seen": 1, "name": "n", "ids": 1}
    form |= {"entry_text": "x", "csrf_token": viewer.see("/").xpath("//input[@name='csrf_token']/@value")[0]}
    for route in (route for route in ROUTES if "POST" in route.methods):
        path, file = route.path.format(**values, number=1, element=6), {"file": ("a.csv", b"x\n1\n")}
        assert "csrf_token: missing" in approver.post(path, data=form, files=file).text, path
        assert "The role viewer may not" in viewer.post(path, data=form, files=file).text, path
    pages = ("/", f"/runs/{things.held}", f"/repairs/{things.repair}", f"/drafts/{things.draft}", "/sources/berths")
    assert [path for path in pages if viewer.see(path).xpath("//main//form[@method='post']//button")] == []


def test_everything_in_the_inbox_is_decided_from_it(world):
    things, visitor, workspace = world.shown, Visitor(world.app), world.workspace
    kinds = visitor.see("/inbox").xpath("//ul[@class='items']/li/span/text()")
    assert kinds == ["Held run", "Run gave up", "Repair", "Doubtful records", "Model's patch", "Draft"]

    assert "Dismissed" in visitor.press("/inbox", "Dismiss")
    visitor.press(f"/runs/{things.held}", "Reject")
    visitor.press(f"/repairs/{things.repair}", "Accept the repair")
    review = f"/reviews/{things.review}"
    assert "above the range" in visitor.press(review, "Publish", 422, {"value.depth": "99"})
    visitor.press(review, "Publish", values={"value.depth": "3.5"})
    visitor.press(f"/reviews/{things.review + 1}", "Publish")
    visitor.press(f"/reviews/{things.review + 2}", "Reject")
    visitor.press("/reviews", "Publish the chosen", values={"ids": str(things.review + 3)})
    visitor.press(f"/drafts/{things.draft}", "Apply the patch")
    visitor.press(f"/drafts/{things.draft}", "Approve")

    assert "Nothing is waiting" in text_of(visitor.see("/inbox"))
    assert fleet.dead_letters(workspace, "berths") == []
    assert repairs.describe(workspace, things.repair)["decided_by"] == "approver-1"
    assert workspace.approved("berths-next").source.entry.owner == "tugs"
    depths = {berth: str(depth) for berth, depth, _ in scan("berths", home=workspace).collect().rows()[4:]}
    assert depths == {"North quay 2": "3.50", "South quay 2": "9.15", "Oil jetty 2": "15.85"}
    assert "Corrected" in text_of(visitor.see(review))
    assert "Accepted" in text_of(visitor.see(f"/reviews/{things.review + 1}"))


def test_a_breaking_edit_takes_a_new_version_and_an_old_form_is_refused(world):
    visitor, editor, edit = Visitor(world.app), "/shapes/berths-next:1/fields", {"field.1.unit": "ft"}
    visitor.press("/drafts/berths-next:1", "Approve")
    assert "was approved" in visitor.press(editor, "Save the draft", 409, edit)
    editor = "/shapes/berths-next/fields"

    assert "needs a new version" in visitor.press(editor, "Update the preview", values=edit)
    assert "berths-next@v2" in visitor.press(editor, "Propose the change", 422, edit)
    assert "depth, type: unknown type" in visitor.press(editor, "Update the preview", values={"field.1.type": "x"})
    assert "meanwhile" in visitor.press(editor, "Propose the change", 409, edit | {"revision": "old"})
    assert "unit changed from m to ft" in visitor.press(
        editor, "Propose the change", values=edit | {"new_version": "on"}
    )
    assert world.workspace.approved("berths-next").schema_ref == "berths-next@v1"
    visitor.press(visitor.last.url.path, "Approve")
    assert world.workspace.approved("berths-next").schema_ref == "berths-next@v2"
    visitor.press("/sources/berths-next/versions?number=1", "Go back to this version")
    assert world.workspace.approved("berths-next").schema_ref == "berths-next@v1"


@pytest.fixture
def visitor(space):
    return Visitor(create_app(Workspace.find()))


def test_a_source_is_paused_resumed_backfilled_and_retired(space, site, visitor):
    assert "No sources yet" in text_of(visitor.see("/"))
    space.add(
        "days",
        site.url + "/{day:%Y%m%d}",
        [field("x")],
        discovery={"params": {"day": {"period": "day"}}},
        timezone="UTC",
    )
    page, span = "/sources/days", {"start": "2026-07-01", "end": "2026-07-03"}

    assert "Paused by approver-1: a move" in visitor.press(page, "Pause", values={"reason": "a move"})
    assert visitor.see("/?health=paused&q=day").xpath("//tbody//a/text()") == ["days"]
    assert "No source fits" in text_of(visitor.see("/?health=healthy"))
    visitor.press(page, "Resume")
    assert visitor.press(page, "Queue the runs", values=span).count("Queued") == 3
    assert "nothing was added" in visitor.press(page, "Queue the runs", values=span)
    assert "No scheduler is running" in visitor.press(page, "Run now")
    visitor.press(page, "Retire")
    visitor.press(page, "Reinstate")
    assert visitor.see("/audit?subject=days&actor=approver-1").xpath("//tbody/tr/td[3]/a/text()")[:2] == [
        "Reinstate",
        "Retire",
    ]


def test_a_dropped_file_becomes_a_draft(visitor):
    form = dict(visitor.see("/new").forms[-1].form_values()) | {"url": "https://port.example/depths.csv"}
    file = "depths.csv", "\ufeffberth;depth\r\nNorth;12,5\r\nSouth;9,25\r\n".encode()

    assert "North 12.5 South 9.25" in text_of(visitor.post("/new/file", data=form, files={"file": file}))
    assert [draft.name for draft in drafts.waiting(visitor.app.state.workspace)] == ["depths"]
    assert "has no =" in visitor.press("/new", "Make a draft", 422, {"url": "https://port.example", "examples": "x"})


def test_collected_text_stays_text_on_every_page(space, site, visitor):
    def berths(depth, name="name"):
        text = MARKUP.replace("<", "&lt;")
        rows = (f'<li><b class="{name}">{text} {n}</b><i>{depth if n else text}</i></li>' for n in range(30))
        site.serve("/a", f"<ul>{''.join(rows)}</ul>", HTML)

    fields = [css("name", ".name", required=True), css("depth", "i", "int")]
    space.add("a", site.url + "/a", fields, {"kind": "html", "rows": "li"}, description=MARKUP, owner=MARKUP)
    for design in (("1",), ("1", "moved"), ("x", "gone")):
        berths(*design)
        space.run("a")

    pages = walk(visitor, "/", f"/search?q={MARKUP}", f"/?q={MARKUP}&done={MARKUP}")

    assert sum(MARKUP in text_of(page) for page in pages.values()) > 8
    assert [path for path, page in pages.items() if page.xpath("//*[@id='injected']")] == []


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/?cursor=x", 422, "cursor:"),
        ("/sources/berths/data?offset=-1", 422, "offset:"),
        ("/sources/berth", 404, 'Did you mean "berths"'),
        ("/runs/{run}/origin?row=99&field=depth", 422, "has no row 99"),
        ("/runs/{run}/files/..%2Fmanifest.json", 404, "nothing here"),
        ("/runs/{run}/files/manifest.json", 422, "has no raw file"),
        ("/shapes/{draft}/pick?element=9999", 200, "has no element 9999"),
        ("/shapes/{draft}/pick?element=2", 200, "outside the rows"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(world, path, status, said):
    assert said in text_of(Visitor(world.app).see(path.format(**vars(world.shown)), status))


def test_a_draft_that_leaves_data_out_is_approved_only_knowingly(visitor):
    own = texts("part")
    entry = own["entry_text"] + "\n# Incomplete: Only the first page is read.\n"
    page = "/drafts/" + drafts.submit(visitor.app.state.workspace, entry, own["contracts"], by="tests").id

    assert "leaves data out Only the first page" in visitor.press(page, "Submit", values={"setting.owner": "tugs"})
    assert "Only the first page" in visitor.press(page, "Approve", 422)
    assert "Approved" in visitor.press(page, "Approve", values={"accept_incomplete": "on"})


def test_a_hit_leads_to_its_raw_file(world, monkeypatch):
    things = world.shown
    raw = {"url": "https://port.example/a", "file": things.file, "page": 2}
    hit = search.Hit(MARKUP, "berths", things.run, "2026-07-01T06:00:00Z", 0.5, raw)
    monkeypatch.setattr(search, "search", lambda *_, **__: [hit])
    visitor = Visitor(world.app)

    page = visitor.see("/search?q=depth")

    assert MARKUP in text_of(page)
    assert "Raw file" in text_of(visitor.see(page.xpath("//a[.='The raw file, page 2']/@href")[0]))


def test_a_wrong_token_is_told_so_and_signing_out_ends_the_session(visitor):
    assert "Sign in" in visitor.press("/", "Sign out")
    assert visitor.get("/inbox").url.path == "/sign-in"
    visitor.press("/sign-in", "Sign in", 401, {"token": "guess"})
    assert visitor.last.text.count('role="alert"') == 1
