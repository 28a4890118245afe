name: zip-ercot-hour-ending
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/zip-ercot-hour-ending/load_forecast_specific_reportid.zip"}
container: csv
schema_ref: zip-ercot-hour-ending@v1
