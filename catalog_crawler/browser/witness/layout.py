"""The built-in check, on a page that is already open."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from playwright.async_api import JSHandle, Page, ViewportSize

from catalog_crawler.browser.witness.claims import Outcome, PageClaims, Verdict
from catalog_crawler.browser.witness.judging import FieldJudge, stems_of
from catalog_crawler.browser.witness.seen import Seen

VIEWPORT: ViewportSize = {"width": 1366, "height": 900}
# To be served with the saved page. A script, a frame or a refresh would show the site as it is now.
AS_SAVED = "sandbox allow-same-origin; default-src 'none'; style-src * data: 'unsafe-inline'; img-src data:"
_SCRIPTS = ("texts.js", "sight.js", "labels.js", "eyes.js")
_COLOURS = {Outcome.CONFIRMED: "#0a9c3c", Outcome.INCONCLUSIVE: "#f59e0b", Outcome.WRONG: "#e11d1d"}
_RIVAL_COLOUR = "#1d4ed8"


async def check_layout(page: Page, claims: PageClaims, missing_style: str | None = None) -> dict[str, Verdict]:
    """`missing_style` is the address of a style sheet that did not load. Each claim needs at least one value."""
    eyes = await page.evaluate_handle(_script())
    question = {
        "rows": [list(row) for row in zip(*(claim.values for claim in claims.claims), strict=True)],
        "isList": bool(claims.rows),
        "stems": [stems_of(claim) for claim in claims.claims],
    }
    seen = Seen.model_validate(await eyes.evaluate("(eyes, question) => eyes.look(question)", question))
    lack = f"the style sheet {missing_style[:200]} could not be loaded" if missing_style else None
    lack = lack or ("a script loads the page's styles" if seen.has_late_styles else None)
    judges = {claim.name: FieldJudge(claims, seen, number, lack) for number, claim in enumerate(claims.claims)}
    verdicts = {name: judge.verdict() for name, judge in judges.items()}
    # A wrong value has a picture of its own, and the others share one.
    shared: bytes | None = None
    for name, verdict in verdicts.items():
        if verdict.outcome == Outcome.WRONG:
            picture = await _picture(page, eyes, [judges[name]])
        else:
            picture = shared = shared or await _picture(page, eyes, list(judges.values()))
        verdicts[name] = replace(verdict, pictures=(picture,))
    return verdicts


async def _picture(page: Page, eyes: JSHandle, judges: list[FieldJudge]) -> bytes:
    findings = [finding for judge in judges for finding in judge.findings.values()]
    marks = [(f.sighting.id, _COLOURS[f.outcome]) for f in findings if f.sighting]
    marks += [(f.rival.id, _RIVAL_COLOUR) for f in findings if f.rival]
    # Where there is a label to see, rather than at a title far above it.
    deciding = sorted(filter(None, (judge.decisive[1].sighting for judge in judges)), key=lambda s: not s.labels)
    focus = deciding[len(deciding) // 2].id if deciding else None
    await eyes.evaluate("(eyes, drawing) => eyes.outline(drawing)", {"marks": list(map(list, marks)), "focus": focus})
    return await page.screenshot(caret="initial")


@cache
def _script() -> str:
    """The files share one scope, in this order."""
    parts = (files(__package__).joinpath(name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return "() => {\n" + "\n".join(parts) + "}"
