name: json-ercot-keyed
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-ercot-keyed/ERCOT_generation.json"}
container: {kind: json, rows: "data.*.*.*"}
schema_ref: json-ercot-keyed@v1
