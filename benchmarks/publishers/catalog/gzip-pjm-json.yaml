name: gzip-pjm-json
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/gzip-pjm-json/compressed_pjm_load_forecast_2025-03-19.gz"}
container: json
schema_ref: gzip-pjm-json@v1
