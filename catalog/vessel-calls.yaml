# yaml-language-server: $schema=../.editor/entry.schema.json
name: vessel-calls
owner: port-analytics
description: A JSON API that is paged by a cursor.
transport: {url: "http://127.0.0.1:8765/api/calls"}
discovery: {kind: pages, style: cursor, next: paging.next, param: after}
container: {kind: json, rows: calls}
schema_ref: vessel-calls@v1
schedule: rate(15 minutes)
politeness: {max_rps: 10}
