name: html-hpsldc-rowspan
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/html-hpsldc-rowspan/IN_HP.html"}
container: {kind: html, table: div.table_4, short_rows: pad}
steps:
  - {kind: filter, where: station IS NOT NULL}
schema_ref: html-hpsldc-rowspan@v1
