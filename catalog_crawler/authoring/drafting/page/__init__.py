"""Drafts from HTML, with no model: tables, repeating blocks, labelled values and structured data."""

from collections.abc import Mapping

from catalog_crawler.authoring.drafting.page.choosing import by_examples, by_weight
from catalog_crawler.authoring.drafting.page.links import terms_link
from catalog_crawler.authoring.drafting.page.obstacles import EmptyShell, refuse_block_page, refuse_error_page
from catalog_crawler.authoring.drafting.page.picking import Pick, field_at
from catalog_crawler.authoring.drafting.page.survey import Survey
from catalog_crawler.authoring.drafting.sketch import NothingToDraft, Sketch
from catalog_crawler.spec.errors import Held, InvalidRequest

__all__ = ["EmptyShell", "Pick", "field_at", "sketch_page", "terms_link"]


def sketch_page(markup: str, url: str, examples: Mapping[str, str]) -> Sketch:
    """With examples, the fields are those and no others. Raises `NothingToDraft`, or its kind `EmptyShell`."""
    if blank := [name for name, value in examples.items() if not value.strip()]:
        raise InvalidRequest(f"The example for {blank[0]} is empty. Give a value as the page shows it.")
    refuse_block_page(markup, url)
    try:
        survey = Survey(markup, url)
        if examples:
            return by_examples(survey, examples)
        refuse_error_page(survey.root, url)
        return by_weight(survey)
    except Held as refusal:
        raise NothingToDraft(str(refusal)) from None
