import json

import pytest

from catalog_crawler.operations.promotion import find_api
from tests.authoring.drafting.api.portal import NAMES, VESSELS, api, by_page, called, collected, har, part

QUERY = "query List($first: Int, $after: String) { vessels(first: $first, after: $after) { edges { node { name } } } }"


def by_offset(visit):
    return {"data": {"rows": part(visit.query.get("skip", 0), visit.query["take"])}, "meta": {"totalCount": 23}}


def by_cursor(visit, param="cursor"):
    start = int(visit.query.get(param, "c0")[1:])
    return {"results": part(start), "next_cursor": f"c{start + 10}" if start < 20 else None}


def by_address(visit):
    start = int(visit.query.get("at", 0))
    return {"results": part(start), "links": {"next": f"/api/vessels?at={start + 10}" if start < 20 else None}}


def by_header(visit):
    start = int(visit.query.get("at", 0))
    return part(start), 200, {"Link": f'</api/vessels?at={start + 10}>; rel="next"'} if start < 20 else {}


def by_last_id(visit):
    return part(int(visit.query.get("since", 99)) - 99)


def graphql(visit):
    variables = json.loads(visit.body)["variables"] if visit.body else json.loads(visit.query["variables"])
    start = int(variables.get("after") or 0)
    edges = [{"cursor": "x", "node": vessel} for vessel in part(start)]
    return {
        "data": {"vessels": {"edges": edges, "pageInfo": {"endCursor": str(start + 10), "hasNextPage": start < 20}}}
    }


def batched(visit):
    return {"results": [{"hits": part(json.loads(visit.body)["requests"][0]["page"] * 10), "nbHits": 23}]}


def by_form(visit):
    start = dict(pair.split("=") for pair in visit.body.decode().split("&"))["start"]
    return {"recordsTotal": 99, "recordsFiltered": 23, "data": part(start)}


FORM = {"content-type": "application/x-www-form-urlencoded; charset=UTF-8"}
WAYS = {
    "number": (by_page, [("?page=1",)], {"style": "number", "param": "page", "first": 1, "total": "total"}),
    "from-zero": (lambda visit: by_page(visit, 0), [("?page=0",)], {"style": "number", "first": 0}),
    "mid-list": (by_page, [("?page=2",)], {"style": "number", "first": 1}),
    "never-sent": (by_page, [("",)], {"style": "number", "param": "page", "first": 1}),
    "offset": (by_offset, [("?take=10&skip=0",)], {"style": "offset", "param": "skip", "total": "meta.totalCount"}),
    "cursor-guessed": (by_cursor, [("",)], {"style": "cursor", "next": "next_cursor", "param": "cursor"}),
    "cursor-seen": (lambda visit: by_cursor(visit, "pos"), [("",), ("?pos=c10",)], {"style": "cursor", "param": "pos"}),
    "cursor-mid-list": (by_cursor, [("?cursor=c10",)], {"style": "cursor", "param": "cursor"}),
    "last-id": (by_last_id, [("",), ("?since=109",)], {"next": "[-1].id", "param": "since"}),
    "address": (by_address, [("",)], {"style": "cursor", "next": "links.next"}),
    "header": (by_header, [("",)], {"style": "link_header"}),
    "graphql": (graphql, [("", {}, {"query": QUERY, "variables": {"first": 10}})], {"param": "variables.after"}),
    "graphql-get": (graphql, [('?query=q($after:S)&variables={"first":10}',)], {"param": "variables.after"}),
    "batched": (batched, [("", {}, {"requests": [{"index": "v", "page": 0}]})], {"total": "results[0].nbHits"}),
    "form": (by_form, [("", FORM, "draw=1&start=0&length=10")], {"style": "offset", "total": "recordsFiltered"}),
}


@pytest.mark.parametrize("way", WAYS)
def test_the_sketch_of_a_paged_call_collects_every_row(way, site, space, workspace):
    answer, calls, expected = WAYS[way]
    api(site, answer)
    entries = [called(site, "/api/vessels" + query, *rest) for query, *rest in calls]
    found = find_api(workspace, har(space, *entries), "vessels")
    assert found.sketch, found.notes
    assert expected.items() <= found.sketch.entry["discovery"].items()
    assert found.sketch.questions == []
    assert "second page 10 others" in found.api["proof"]
    assert collected(space, found) == NAMES


@pytest.mark.parametrize(
    ("answer", "query", "reason"),
    [
        (lambda visit: {"items": part(0), "total": 23}, "?page=1", "it states 23 rows"),
        (lambda visit: {"items": part(0), "hasMore": True}, "", "more follows"),
        (lambda visit: part(0), "?limit=10", "as many as it asks for"),
        (
            lambda v: {"items": [{"name": one["name"], "at": v.at} for one in part(0)], "total": 23},
            "?page=1",
            "23 rows",
        ),
    ],
    ids=["ignored", "flag", "full", "restless"],
)
def test_more_rows_with_no_way_to_them_is_a_question(answer, query, reason, site, space, workspace):
    api(site, answer)
    found = find_api(workspace, har(space, called(site, "/api/vessels" + query)), "vessels")
    assert "discovery" not in found.sketch.entry
    (question,) = found.sketch.questions
    assert question.key == "discovery"
    assert reason in question.text


def test_a_list_of_one_page_keeps_its_paging_for_when_it_grows(site, space, workspace):
    api(site, lambda visit: {"items": part(0, 4) if int(visit.query["page"]) <= 1 else []})
    found = find_api(workspace, har(space, called(site, "/api/vessels?page=1")), "vessels")
    assert "not proven" in found.api["proof"]
    api(site, by_page)
    assert collected(space, found) == NAMES


def test_filters_are_reported_and_are_not_taken_for_paging(site, space, workspace):
    def filtered(visit):
        rows = VESSELS[int(visit.query["zone"]) :: 3] if "zone" in visit.query else VESSELS
        return {"items": rows, "total": len(rows)}

    api(site, filtered)
    calls = (called(site, f"/api/vessels?zone={zone}&day=2026-03-01&_=1767225600000") for zone in (1, 2))
    found = find_api(workspace, har(space, *calls), "vessels")
    assert found.sketch.entry == {
        "transport": {"url": f"{site.url}/api/vessels?zone=1&day=2026-03-01"},
        "container": {"kind": "json", "rows": "items"},
    }
    assert found.api["filters"][0] == {"name": "zone", "value": "1", "effect": "8 rows with it, 23 without"}
    dated, other_zone = found.sketch.questions
    assert "day=2026-03-01" in dated.text
    assert "zone=2" in other_zone.text
