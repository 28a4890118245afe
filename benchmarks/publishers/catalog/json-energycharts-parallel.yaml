name: json-energycharts-parallel
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-energycharts-parallel/elecpriceforecast_energycharts.json"}
container: json
steps:
  - {kind: explode, columns: [unix_seconds, price]}
schema_ref: json-energycharts-parallel@v1
