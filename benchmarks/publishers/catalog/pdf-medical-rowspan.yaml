name: pdf-medical-rowspan
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/pdf-medical-rowspan/row_span_1.pdf"}
container: pdf
steps:
  - {kind: filter, where: "plan IS NOT NULL AND plan NOT LIKE '%otal%'"}
schema_ref: pdf-medical-rowspan@v1
