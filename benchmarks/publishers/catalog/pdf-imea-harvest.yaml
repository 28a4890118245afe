name: pdf-imea-harvest
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/pdf-imea-harvest/milho-safra-2017.pdf"}
container: {kind: pdf, cells: words, start_at: '^\d+-\w+-17,', stop_at: '^\D', header: false}
schema_ref: pdf-imea-harvest@v1
