name: csv-honduras-wide-hours
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-honduras-wide-hours/exchange_index_7.csv"}
container: csv
steps:
  - {kind: unpivot, match: '^\d\d$', names_to: hour, values_to: flow_mw, drop_empty: true}
schema_ref: csv-honduras-wide-hours@v1
