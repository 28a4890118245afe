name: pdf-nics-states
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/pdf-nics-states/background-checks.pdf"}
container: {kind: pdf, cells: lines, start_at: "^Alabama,", stop_at: "^Totals,", header: false}
schema_ref: pdf-nics-states@v1
