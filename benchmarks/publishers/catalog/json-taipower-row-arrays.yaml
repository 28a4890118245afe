name: json-taipower-row-arrays
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-taipower-row-arrays/genary.json"}
container: {kind: json, rows: dataset}
steps:
  - {kind: filter, where: "unit NOT LIKE 'Subtotal%'"}
schema_ref: json-taipower-row-arrays@v1
