name: csv-aeso-blocks
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-aeso-blocks/latest_electricity_market_report.csv"}
container: {kind: csv, start_at: "^COAL,", stop_at: "^TOTAL,", header: false}
schema_ref: csv-aeso-blocks@v1
