name: zip-aemo-cid
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/zip-aemo-cid/PUBLIC_FORECAST_OPERATIONAL_DEMAND_HH_202504011800_20250401173353.zip"}
container: {kind: csv, stop_at: "^C,END OF REPORT"}
schema_ref: zip-aemo-cid@v1
