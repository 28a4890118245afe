name: csv-nbpower-dst-suffix
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-nbpower-dst-suffix/2017-11-05%2000.csv"}
container: {kind: csv, header: false}
schema_ref: csv-nbpower-dst-suffix@v1
