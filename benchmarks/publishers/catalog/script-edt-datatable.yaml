name: script-edt-datatable
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/script-edt-datatable/production_live.html"}
container: {kind: json, after: 'DataTable\(', rows: "rows[?$.cols[0].label == 'Titre']"}
columns:
  kw: {extract: {strategy: path, path: "c[1].v"}}
schema_ref: script-edt-datatable@v1
