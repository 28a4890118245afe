"""A publisher's list, the ways in which APIs serve it, and HAR files of calls to them."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from tests.support import field

JSON = {"Content-Type": "application/json"}
KEY = "k7Qw9Zx2Lm4Np8Rt5Vb1"
PORTS = ("Leixões", "Sines", "Aveiro")
VESSELS = [
    {"id": 100 + n, "name": f"Vessel {chr(65 + n)}ora", "port": {"name": PORTS[n % 3]}, "draught": 5.25 + n}
    for n in range(23)
]
NAMES = [vessel["name"] for vessel in VESSELS]


def part(start, size=10):
    return VESSELS[max(0, int(start)) :][: int(size)]


def by_page(visit, first=1):
    return {"items": part((int(visit.query.get("page", first)) - first) * 10), "total": len(VESSELS)}


def api(site, answer, path="/api/vessels", allows=lambda visit: True):
    def route(visit):
        found = answer(visit) if allows(visit) else ({"error": "denied"}, 403, {})
        body, status, headers = found if isinstance(found, tuple) else (found, 200, {})
        visit.reply(body, status, JSON | headers)

    site.routes[path] = route


def called(site, path, headers=None, body=None):
    """A HAR entry of one real call, as Chromium writes one for HTTP/2."""
    sent = {"user-agent": "Mozilla/5.0", "accept": "application/json", "sec-fetch-mode": "cors", **(headers or {})}
    if isinstance(body, dict):
        body, sent = json.dumps(body), {"content-type": "application/json"} | sent
    try:
        answer = build_opener(ProxyHandler({})).open(Request(site.url + path, body and body.encode(), sent))
    except HTTPError as error:
        answer = error
    request = {"method": "POST" if body else "GET", "url": site.url + path}
    request["headers"] = [{"name": name, "value": value} for name, value in {":authority": "x", **sent}.items()]
    request |= {"postData": {"mimeType": sent["content-type"], "text": body}} if body else {}
    with answer:
        response = {
            "status": answer.status,
            "content": {"mimeType": "application/json", "text": answer.read().decode()},
        }
    response["headers"] = [{"name": name, "value": value} for name, value in answer.headers.items()]
    return {"startedDateTime": "2026-01-01T00:00:00Z", "request": request, "response": response}


def har(space, *entries, encoding="utf-8"):
    text = json.dumps({"log": {"version": "1.2", "creator": {"name": "tests"}, "entries": entries}}, ensure_ascii=False)
    return space.write("calls.har", text.encode(encoding))


def collected(space, found):
    """The names that a real run of the sketch publishes."""
    entry = dict(found.sketch.entry)
    transport, name = entry.pop("transport"), next(one for one in found.sketch.fields if one.name == "name")
    fields = [field("name", **({"extract": name.extract} if name.extract else {}))]
    space.add("vessels", transport["url"], fields, transport=transport, **entry)
    record = space.run("vessels")
    assert record["state"] == "published", record["diagnosis"]
    return [row["name"] for row in space.curated("vessels")]
