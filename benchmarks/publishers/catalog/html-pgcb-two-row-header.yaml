name: html-pgcb-two-row-header
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/html-pgcb-two-row-header/latest.html"}
container: {kind: html, header_rows: 2}
schema_ref: html-pgcb-two-row-header@v1
