name: fixed-surfrad
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/fixed-surfrad/surfrad-slv16001.dat"}
container: {kind: fixed_width, skip_rows: 2, names: [year, day_of_year, month, day, hour, minute], header: false}
schema_ref: fixed-surfrad@v1
