name: xls-bchydro-serial-times
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xls-bchydro-serial-times/data1.xls"}
container: xls
schema_ref: xls-bchydro-serial-times@v1
