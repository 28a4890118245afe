name: xlsx-dla-plain
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xlsx-dla-plain/ne_1033_data.xlsx"}
container: {kind: xlsx, sheet: NE data}
schema_ref: xlsx-dla-plain@v1
