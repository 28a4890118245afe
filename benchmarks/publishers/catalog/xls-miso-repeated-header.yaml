name: xls-miso-repeated-header
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xls-miso-repeated-header/20250310_df_al.xls"}
container: xls
steps:
  - {kind: filter, where: "HourEnding ~ '^[0-9]+$'"}
schema_ref: xls-miso-repeated-header@v1
