name: csv-nhs-utf16
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-nhs-utf16/utf-16le_encoded.csv"}
container: csv
schema_ref: csv-nhs-utf16@v1
