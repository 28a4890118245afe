name: json-opennem-start-step
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-opennem-start-step/OPENNEM_AU-TAS.json"}
container: {kind: json, rows: data}
steps:
  - {kind: filter, where: "id LIKE '%.power'"}
  - {kind: explode, columns: [history.data], key_to: index}
schema_ref: json-opennem-start-step@v1
