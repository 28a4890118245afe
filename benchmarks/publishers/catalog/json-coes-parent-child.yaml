name: json-coes-parent-child
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-coes-parent-child/response_20250909.json"}
container: {kind: json, rows: "GraficoTipoCombustible.Series[*].Data[*]"}
schema_ref: json-coes-parent-child@v1
