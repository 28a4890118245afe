name: xlsx-ntesmo-units
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xlsx-ntesmo-units/NTESMO.xlsx"}
container: {kind: xlsx, sheet: Generating Unit Output}
steps:
  - {kind: filter, where: interval_start IS NOT NULL}
  - {kind: unpivot, between: [C1, HP01], names_to: unit, values_to: mw}
schema_ref: xlsx-ntesmo-units@v1
