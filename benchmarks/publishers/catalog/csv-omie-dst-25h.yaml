name: csv-omie-dst-25h
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-omie-dst-25h/PrecioMD_OMIE_20223010.txt"}
container: {kind: csv, header: 3}
steps:
  - {kind: unpivot, match: '^\d+$', names_to: hour}
  - {kind: pivot, by: [hour], names_from: column_0, values_from: value}
schema_ref: csv-omie-dst-25h@v1
