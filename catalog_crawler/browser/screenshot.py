"""A picture of a page, with no secret in it."""

from collections.abc import Sequence

from playwright.async_api import Frame, Page

_MARK = "data-catalog-crawler-secret"
# The secrets stay here. A page that had none typed into it must not come to know them.
_SHOWN = """elements => elements.map(element => [
  element.type === "password", String(element.value ?? ""),
  [...element.childNodes].filter(node => node.nodeType === Node.TEXT_NODE).map(node => node.data).join(""),
])"""
_HIDE = "(elements, [indexes, mark]) => indexes.forEach(index => elements[index]?.setAttribute(mark, ''))"


def loaded_frames(page: Page) -> list[Frame]:
    """Playwright would wait for ever on a lazy frame that has not loaded."""
    return [frame for frame in page.frames if frame.url]


async def screenshot(page: Page, secrets: Sequence[str]) -> bytes:
    """Password fields are painted over, and so is each field or text that shows one of `secrets`."""
    frames = loaded_frames(page)
    for frame in frames:
        elements = frame.locator("css=body, body *" if secrets else "css=input")
        hidden = [
            index
            for index, (is_password, value, text) in enumerate(await elements.evaluate_all(_SHOWN))
            if is_password or any(secret in value or secret in text for secret in secrets if secret)
        ]
        await elements.evaluate_all(_HIDE, [hidden, _MARK])
    return await page.screenshot(mask=[frame.locator(f"css=[{_MARK}]") for frame in frames])
