name: csv-va-title-footer
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-va-title-footer/Datagov_FY10_EDU_recp_by_State.csv"}
container: csv
steps:
  - {kind: filter, where: state IS NOT NULL}
schema_ref: csv-va-title-footer@v1
