name: csv-cams-commented-header
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-cams-commented-header/cams_radiation_1min_verbose.csv"}
container: {kind: csv, comment: "#", decimal_mark: "."}
schema_ref: csv-cams-commented-header@v1
