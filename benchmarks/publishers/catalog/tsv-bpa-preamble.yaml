name: tsv-bpa-preamble
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/tsv-bpa-preamble/wind_tsv.csv"}
container: {kind: csv, short_rows: pad}
schema_ref: tsv-bpa-preamble@v1
