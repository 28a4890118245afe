# yaml-language-server: $schema=../.editor/entry.schema.json
name: berth-depths
owner: port-analytics
description: A CSV file with a title above its header and a note below its rows.
transport: {url: "http://127.0.0.1:8765/depths.csv"}
container: csv
schema_ref: berth-depths@v1
timezone: Europe/Lisbon
schedule: rate(1 hour)
politeness: {max_rps: 10}
