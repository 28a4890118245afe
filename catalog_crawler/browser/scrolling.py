"""Follows a list that loads as it is scrolled, and remembers the rows that it drops on the way."""

from dataclasses import dataclass

from lxml import etree
from playwright.async_api import JSHandle, Page

from catalog_crawler.browser.failures import StepFailed
from catalog_crawler.browser.targets import locate
from catalog_crawler.reading.containers.markup import parse_html, select_css
from catalog_crawler.spec.flow.targets import Target

# How many rows are the same elements as last time, and the rows from there on. Some lists refill their elements.
_LOOK = """(rows, memory) => {
  const keyOf = (row) => [row.textContent, ...[row, ...row.querySelectorAll("a")].map(a => a.href ?? "")].join(" ");
  const topOf = (row) => {
    let top = row.getBoundingClientRect().top;
    for (let node = row.parentElement; node; node = node.parentElement) top += node.scrollTop;
    return Math.round(top);
  };
  const keys = rows.map(keyOf), before = memory.rows ?? [];
  const isSame = (_, n) => keys[n] === memory.keys[n];
  const stayed = before.every((row, n) => rows[n] === row && (isSame(row, n) || topOf(row) === memory.tops[n]))
    && before.filter(isSame).length * 2 > before.length;
  Object.assign(memory, {rows, keys, tops: rows.map(topOf)});
  const changed = stayed ? before.length : 0;
  return [stayed, rows.slice(changed).map((row, n) => [keys[changed + n], memory.tops[changed + n], row.outerHTML])];
}"""
# The last row goes to the top, so that the next view overlaps this one. If that is not enough, so does its end.
_ONWARD = """async (rows, toEnd) => {
  const last = rows.at(-1), frame = () => new Promise(requestAnimationFrame);
  if (!last) return;
  if (toEnd) {
    rows.at(-Math.min(rows.length, 8)).scrollIntoView({block: "end", behavior: "instant"});
    await frame();
  }
  const boxes = [];
  for (let node = last.parentElement; node; node = node.parentElement) boxes.push(node);
  last.scrollIntoView({block: "start", behavior: "instant"});
  if (toEnd) for (const box of boxes) box.scrollTo({top: box.scrollHeight, behavior: "instant"});
  await frame();
  await frame();
}"""
# A list that draws only what is in view keeps room for the rest.
_HAS_ROOM = """rows => {
  const last = rows.at(-1), {bottom, height} = last?.getBoundingClientRect() ?? {};
  for (let node = last?.parentElement, up = 0; node && up < 3; node = node.parentElement, up++)
    if (node.getBoundingClientRect().top - node.scrollTop + node.scrollHeight - bottom > height / 2) return true;
}"""


@dataclass(frozen=True)
class _Row:
    key: str
    top: int
    html: str


class ScrolledList:
    def __init__(self, page: Page, selector: str) -> None:
        self._page, self._selector, self._rows = page, selector, locate(page, Target.model_construct(css=selector))
        self._memory: JSHandle | None = None
        self._seen: list[_Row] = []
        self._shown = 0

    def __len__(self) -> int:
        return len(self._seen)

    @property
    def drops_rows(self) -> bool:
        return self._shown < len(self._seen)

    async def look(self) -> int:
        """How many rows are new."""
        self._memory = self._memory or await self._page.evaluate_handle("({})")
        stayed, found = await self._rows.evaluate_all(_LOOK, self._memory)
        rows, before = [_Row(*row) for row in found], len(self._seen)
        self._shown = len(rows) + (self._shown if stayed else 0)
        self._seen += rows if stayed else rows[self._overlap(rows) :]
        return len(self._seen) - before

    async def scroll(self, *, to_end: bool) -> None:
        await self._rows.evaluate_all(_ONWARD, to_end)

    async def has_more_below(self) -> bool:
        return bool(await self._rows.evaluate_all(_HAS_ROOM))

    async def cut(self, limit: int) -> None:
        if not self.drops_rows:
            await self._rows.evaluate_all("(rows, limit) => rows.slice(limit).forEach(row => row.remove())", limit)
        self._shown = min(self._shown, limit) if not self.drops_rows else 0
        del self._seen[limit:]

    def whole(self, dom: bytes) -> bytes:
        """The page with all the rows that it has shown, where it now shows the last of them."""
        if not self.drops_rows:
            return dom
        root = parse_html(dom.decode(), self._page.url)
        if not (shown := select_css(root, self._selector)):
            raise StepFailed(f"The page no longer has rows at `{self._selector}`. Run again.")
        mark = etree.Comment("catalog-crawler: rows")
        shown[0].addprevious(mark)
        for row in shown:
            row.getparent().remove(row)
        page = etree.tostring(root, method="html", encoding="unicode", doctype="<!DOCTYPE html>")
        return page.replace(f"<!--{mark.text}-->", "".join(row.html for row in self._seen), 1).encode()

    def _overlap(self, rows: list[_Row]) -> int:
        """How many of these, from the first on, are known. Where rows are alike, their places decide."""
        seen, keys = self._seen, [row.key for row in rows]
        if not seen or not rows:
            return 0
        starts = [n for n in range(max(0, len(seen) - 2 * len(rows) - 50), len(seen)) if seen[n].key == keys[0]]
        fits = [n for n in starts if all(a.key == b for a, b in zip(seen[n:], keys, strict=False))]
        if not fits:
            raise StepFailed(
                f"After row {len(seen):,} the list shows rows that do not join on, so some may be lost. "
                "Keep its responses instead, with response."
            )
        return len(seen) - next((n for n in fits if abs(seen[n].top - rows[0].top) <= 2), fits[0])
