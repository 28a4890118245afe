# yaml-language-server: $schema=../.editor/contract.schema.json
schema: berth-depths@v1
key: [at, berth]
fields:
  - {name: at, type: timestamp, tz: source_local, required: true, extract: {column: Sounded at}}
  - {name: berth, type: string, required: true}
  - {name: depth_m, type: "decimal(6,2)", unit: m, range: [0, 40], required: true}
