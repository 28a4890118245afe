name: csv-kyushu-sjis-2400
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/csv-kyushu-sjis-2400/eria_jukyu_202604_09.csv"}
container: {kind: csv, encoding: cp932}
schema_ref: csv-kyushu-sjis-2400@v1
