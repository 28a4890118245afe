name: html-cyprus-greek
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/html-cyprus-greek/response_historical_20240318.html"}
container: {kind: html, table: "#production_graph_data"}
schema_ref: html-cyprus-greek@v1
