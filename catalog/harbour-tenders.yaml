# yaml-language-server: $schema=../.editor/entry.schema.json
name: harbour-tenders
owner: procurement
description: An HTML list that runs over several pages.
transport: {url: "http://127.0.0.1:8765/tenders"}
discovery: {kind: pages, style: next_link, next: "a[rel=next]"}
container: {kind: html, rows: li.tender}
schema_ref: harbour-tenders@v1
schedule: rate(1 day)
politeness: {max_rps: 10}
