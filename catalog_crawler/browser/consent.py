"""Cookie banners and modals. It refuses where it can, and presses no button whose words it does not know."""

from collections.abc import Sequence
from contextlib import suppress

from playwright.async_api import Error, Frame, JSHandle, Locator, Page

from catalog_crawler.browser.screenshot import loaded_frames

_CLICK_MILLISECONDS = 1500
# Not "consent" or "tracking": a planning register or a parcel service has dialogs of its own about those.
_COOKIES = r"cookie|gdpr|your privacy|datenschutz|traceurs"
_REFUSE = (
    r"^(reject|decline|refuse|deny|disagree|i (do not|don.t) (accept|agree)|do not (accept|consent|agree)|no,? thanks"
    r"|continue without|(alle )?ablehnen|(tout )?refuser|continuer sans|rechazar|rejeitar|recusar|rifiuta"
    r"|(alles )?weigeren|avvisa|avvis|afvis|odrzuć)(?![a-z])"
    r"|^(?=.*\b(only|nur|solo|uniquement|apenas|alleen)\b).*(necess|nécess|neces|essen|requi|notwendig|noodzakelijk)"
)
_CLOSE = r"^([×✕✖x]|(close|dismiss)( (this )?(dialog|modal|banner|window|pop-?up|message))?|no,? thanks?( you)?"
_CLOSE += r"|not now|maybe later|schließen|fermer|cerrar|fechar|chiudi|sluiten)[.!]?$"
_ACCEPT = (
    r"^(accept|agree|allow|i (accept|agree|understand)|ok(ay)?|got it|understood|(alle )?akzeptieren|zustimmen"
    r"|(tout )?accepter|j.accepte|aceptar|aceitar|accetta|(alles )?accepteren)(?![a-z])"
)
_CONTROLS = "css=button, [role=button], input[type=button], input[type=submit], a, [aria-label]"

# The best button of the last overlay that may be dismissed, which is most often the one on top.
_CHOOSE = """(controls, [words, modals, isFramed]) => {
  const [cookies, ...ranks] = words.map(pattern => new RegExp(pattern, "iu"));
  const above = (node) => node ? [node, ...above(node.parentElement ?? node.getRootNode().host)] : [];
  const isDialog = (node) => node.matches("dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]");
  const floats = (node) => /fixed|sticky/.test(getComputedStyle(node).position);
  const overlays = new Map();
  controls.forEach((control, index) => {
    const names = [control.getAttribute("aria-label"), control.textContent, control.value]
      .map(name => String(name ?? "").replace(/\\s+/g, " ").trim()).filter(name => name && name.length < 60);
    const rank = ranks.findIndex(pattern => names.some(name => pattern.test(name)));
    if (rank < 0 || !control.checkVisibility({visibilityProperty: true})) return;
    const chain = above(control);
    const overlay = chain.find(isDialog) ?? chain.find(floats) ?? (isFramed ? document.body : null);
    // A whole application may be laid out in a fixed box, with a link to its cookie policy.
    if (!overlay || overlay.querySelector("main, [role=main], nav, input[type=password]")) return;
    const prose = overlay.cloneNode(true);
    prose.querySelectorAll("a, script, style").forEach(node => node.remove());
    const isBanner = cookies.test([prose.textContent, overlay.id, overlay.className, overlay.ariaLabel].join(" "));
    const isClosing = names.some(name => ranks[1].test(name));
    if (isBanner || (modals && !isFramed && isClosing))
      overlays.set(overlay, [...overlays.get(overlay) ?? [], [rank, index]]);
  });
  return [...overlays.values()].reverse().map(found => found.sort((a, b) => a[0] - b[0])[0][1]);
}"""
_OVERLAY = """control => {
  const above = (node) => node ? [node, ...above(node.parentElement ?? node.getRootNode().host)] : [];
  const chain = above(control);
  return chain.find(node => node.matches("dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]"))
    ?? chain.find(node => /fixed|sticky/.test(getComputedStyle(node).position)) ?? document.body;
}"""
_HOLDS = """(elements, overlay) => elements.some(element => {
  for (let node = element; node; node = node.parentElement ?? node.getRootNode().host)
    if (node === overlay) return true;
})"""
_FLOATS = """frame => {
  for (let node = frame; node; node = node.parentElement) if (getComputedStyle(node).position === "fixed") return true;
}"""


async def dismiss(page: Page, spared: Sequence[Locator], *, modals: bool) -> bool:
    """One banner, or with `modals` any overlay that has a way to close it. Whether there was one."""
    for frame in loaded_frames(page):
        # It may be gone by the time that it is looked at or clicked, which is as good.
        with suppress(Error):
            may_cover = frame is page.main_frame or await (await frame.frame_element()).evaluate(_FLOATS)
            if may_cover and await _dismiss_in(frame, spared, modals):
                return True
    return False


async def _dismiss_in(frame: Frame, spared: Sequence[Locator], modals: bool) -> bool:
    controls, words = frame.locator(_CONTROLS), [_COOKIES, _REFUSE, _CLOSE, _ACCEPT]
    for index in await controls.evaluate_all(_CHOOSE, [words, modals, frame.parent_frame is not None]):
        button = await controls.nth(index).element_handle(timeout=_CLICK_MILLISECONDS)
        overlay = await button.evaluate_handle(_OVERLAY)
        if not any([await _holds(overlay, wanted) for wanted in spared]):
            with suppress(Error):
                await button.click(timeout=_CLICK_MILLISECONDS, no_wait_after=True)
                return True
    return False


async def _holds(overlay: JSHandle, wanted: Locator) -> bool:
    try:
        return bool(await wanted.filter(visible=True).count() and await wanted.evaluate_all(_HOLDS, overlay))
    except Error:
        # The two are in different frames.
        return False
