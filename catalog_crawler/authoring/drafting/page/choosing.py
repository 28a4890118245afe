"""Chooses what to draft: what the examples point at, or else what the page is mostly about."""

from collections.abc import Iterator, Mapping

from catalog_crawler.authoring.drafting.page.embedded import Embedded, embedded_objects
from catalog_crawler.authoring.drafting.page.examples import Choice, Hit, as_list, as_record, count_inside, hits_of
from catalog_crawler.authoring.drafting.page.links import add_paging
from catalog_crawler.authoring.drafting.page.obstacles import is_login, nothing_here
from catalog_crawler.authoring.drafting.page.places import Place
from catalog_crawler.authoring.drafting.page.selecting import tag_of
from catalog_crawler.authoring.drafting.page.survey import Offer, Survey
from catalog_crawler.authoring.drafting.page.writing import sketch_of
from catalog_crawler.authoring.drafting.sketch import WHICH_TABLE, Question, Sketch
from catalog_crawler.reading.containers.html_fields import FieldSelectors
from catalog_crawler.reading.containers.html_labels import HEADINGS
from catalog_crawler.spec.errors import quoted
from catalog_crawler.spec.extract import CssSelector, XPathSelector
from catalog_crawler.spec.selectors import css_to_xpath

_MOST_LISTS_TRIED = 8
# The weight of a heading with one labelled value, and of the most that a login page has around its form.
_LEAST_WEIGHT, _LEAST_BESIDE_A_LOGIN = 3, 8


def by_weight(survey: Survey) -> Sketch:
    offers = [*survey.lists[:1], survey.record]
    best = max(offers, key=lambda offer: offer.weight)
    least = _LEAST_BESIDE_A_LOGIN if is_login(survey.root) else _LEAST_WEIGHT
    has_table = bool(best.listing and best.listing.header)
    if not has_table and (embedded := _main_embedded(survey, best, least)):
        sketch = embedded.sketch()
        if embedded.count > 1:
            add_paging(sketch, survey.root, survey.url, [])
    elif best.weight >= least or has_table:
        sketch = _sketch(survey, Choice(best.listing, best.places))
    else:
        advice = "If it has data, point at it with --example FIELD=VALUE."
        raise nothing_here(survey.root, survey.url, f"{survey.url} has no table, list or labelled values. {advice}")
    others = [offer for offer in survey.lists if offer is not best and offer.weight > best.weight / 2]
    for offer in others[:3]:
        assert offer.listing
        name, place = next(iter(offer.places.items()))
        also = f"The page has another list, of {len(offer.listing.rows):,} rows."
        sketch.notes.append(f"{also} To draft that, give examples from it, such as {name}={quoted(place.spot.text)}.")
    sketch.questions += [WHICH_TABLE] * bool(others)
    return sketch


def _main_embedded(survey: Survey, best: Offer, least: float) -> Embedded | None:
    """JSON-LD that describes what the page shows, or a list in a script where the page shows none."""
    rows = len(best.listing.rows) if best.listing else 1
    headings = {" ".join("".join(map(str, h1.itertext())).split()).casefold() for h1 in survey.root.iter("h1")}
    fitting = []
    for each in survey.embedded:
        names = {(value or "").casefold() for value in each.columns.get("name", ("", []))[1]}
        if each.container["kind"] != "json_ld":
            fits = best.weight < least and each.count > 1
        elif each.count > 1:
            fits = best.weight < least or (each.count == rows and len(each.columns) >= len(best.places))
        else:
            is_subject = bool(names & headings) and each.container["type"] not in ("Dataset", "Article")
            fits = len(each.columns) > len(survey.record.places) and (
                is_subject or (best.weight < least and bool(names))
            )
        fitting += [each] if fits else []
    return max(fitting, key=lambda each: each.count * len(each.columns), default=None)


def by_examples(survey: Survey, examples: Mapping[str, str]) -> Sketch:
    hits = {name: found for name, found in hits_of(survey.page, survey.base, examples).items() if found}
    choice = _choice(survey, hits)
    sketch = _sketch(survey, choice) if choice.places else None
    if len(choice.places) < len(examples) or any(place.frailty for place in choice.places.values()):
        sketch = _from_embedded(survey, examples, choice) or sketch
    missing = [name for name in examples if sketch is None or all(field.name != name for field in sketch.fields)]
    if sketch is None:
        values = ", ".join(quoted(examples[name]) for name in missing)
        raise nothing_here(
            survey.root, survey.url, f"{survey.url} does not have {values}. Copy a value as it is shown."
        )
    for name in missing:
        where = "is on the page, but not in the rows" if name in hits else "is not on the page"
        said = f"The example {quoted(examples[name])} {where}, so {name} is left out."
        sketch.questions.append(Question(f"fields.{name}", f"{said} Can you copy a value for it as it is shown?"))
    return sketch


def _choice(survey: Survey, hits: Mapping[str, list[Hit]]) -> Choice:
    record = as_record(survey.page, hits)
    counts = [(count_inside(listing, hits), listing) for listing in survey.listings]
    likely = [(n, each) for n, each in counts if 2 * n > len(hits) and (len(each.rows) > 1 or each.header)]
    likely.sort(key=lambda pair: (-pair[0], not pair[1].header, -len(pair[1].rows)))
    lists: list[Choice] = []
    for count, listing in likely[:_MOST_LISTS_TRIED]:
        # Only more of the same table can be better than a table that has them all.
        has_table = lists and lists[0].listing and lists[0].listing.header and len(lists[0].places) >= count
        if (lists and count < len(lists[0].places)) or (has_table and not listing.header):
            break
        if _is_a_list(choice := as_list(listing, hits), record):
            lists.append(choice)
    if not lists:
        return record
    best = max(lists, key=_merit)
    for name in record.places.keys() - best.places.keys():
        if place := _for_every_row(best, record.places[name]):
            best.places[name] = place
    best.places = {name: best.places[name] for name in hits if name in best.places}
    return best


def _is_a_list(choice: Choice, record: Choice) -> bool:
    assert choice.listing
    places = list(choice.places.values())
    if not record.places or 2 * len(places) <= len(record.places):
        return False
    if choice.listing.header:
        return True
    # The page has the values in better places than these.
    if sum(score - record.scores.get(name, 0) for name, score in choice.scores.items()) < 0:
        return False
    # Asking for a label and its value makes a list of pairs; asking for values alone does not.
    if choice.listing.is_pairs and (len(places) < 2 or all(place.label for place in places)):
        return False
    repeating = [place for place in places if place.filled > 1 and 2 * place.filled >= len(place.values)]
    # Where some examples are outside the blocks, only a list that has all the others again and again is meant.
    if len(places) < len(record.places) and len(repeating) < len(places):
        return False
    return 2 * len(repeating) >= len(places) and len({(p.extract.describe(), p.regex) for p in places}) == len(places)


def _merit(choice: Choice) -> tuple[float, ...]:
    """The most fields, then the most values, then the fewest rows without."""
    assert choice.listing
    fill = sum(place.filled / len(place.values) for place in choice.places.values())
    return (
        len(choice.places),
        round(sum(choice.scores.values()) / len(choice.places) / 3),
        fill * len(choice.listing.rows),
        fill,
    )


def _for_every_row(choice: Choice, place: Place) -> Place | None:
    """A value outside the rows, such as the day in a heading over them."""
    assert choice.listing
    node, extract = place.spot.node, place.extract
    heading = next((part for part in (node, *node.iterancestors()) if part.tag in HEADINGS), None)
    paths = [f"preceding::{tag_of(heading)}[1]"] if heading is not None else []
    if isinstance(extract, CssSelector):
        paths.append("/" + css_to_xpath(extract.selector))
    elif isinstance(extract, XPathSelector):
        paths.append(extract.selector.removeprefix("."))
    if place.label and '"' not in place.label:
        paths.append(f'//*[normalize-space(translate(., ":", ""))="{place.label}"]/following-sibling::*[1]')
    rows = choice.listing.sample()
    for path in paths:
        option = XPathSelector(strategy="xpath", selector=path, attr=extract.attr)
        selectors = FieldSelectors({"": option}, set())
        found = selectors.read(rows)
        # With several on the page, each may belong to some of the rows.
        if place.spot.text in found.values[""] and len(selectors.matches(rows[0], option)) == 1:
            return Place(place.spot, option, found.values[""], found.matches[""], place.label, regex=place.regex)
    return None


def _from_embedded(survey: Survey, examples: Mapping[str, str], shown: Choice) -> Sketch | None:
    """Data for machines is taken if it has more of the examples, or as many where the page has no anchor for them."""
    found = [(each.paths_of(examples), each) for each in (*survey.embedded, *embedded_objects(survey.root))]
    rows = len(shown.listing.rows) if shown.listing else 0
    found = [(paths, each) for paths, each in found if each.count >= rows]
    paths, best = max(found, key=lambda pair: len(pair[0]), default=({}, None))
    if best is None or not paths or len(paths) < min(len(shown.places) + 1, len(examples)):
        return None
    sketch = best.sketch({name: options[0] for name, options in paths.items()})
    for name, options in paths.items():
        if len(options) > 1:
            sketch.questions.append(_which(name, options[0], options[1]))
    if best.count > 1:
        add_paging(sketch, survey.root, survey.url, [])
    return sketch


def _sketch(survey: Survey, choice: Choice) -> Sketch:
    sketch = sketch_of(survey.markup, choice.listing, choice.places)
    sketch.questions += _ambiguities(choice)
    if choice.listing:
        add_paging(sketch, survey.root, survey.url, choice.listing.rows)
    return sketch


def _ambiguities(choice: Choice) -> Iterator[Question]:
    for name, rival in choice.rivals.items():
        chosen, other = (quoted(p.label) if p.label else p.extract.describe() for p in (choice.places[name], rival))
        yield _which(name, chosen, other)


def _which(name: str, chosen: str, other: str) -> Question:
    said = f"The example for {name} is at {chosen}, which the draft reads, and also at {other}."
    return Question(f"fields.{name}.extract", f"{said} Is that the right one? A value that only one has would tell.")
