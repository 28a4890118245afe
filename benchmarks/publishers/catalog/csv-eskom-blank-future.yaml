name: csv-eskom-blank-future
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-eskom-blank-future/Station_Build_Up.csv"}
container: csv
schema_ref: csv-eskom-blank-future@v1
