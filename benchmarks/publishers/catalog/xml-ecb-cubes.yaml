name: xml-ecb-cubes
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xml-ecb-cubes/historical-90d.xml"}
container: {kind: xml, rows: "//Cube[@currency]"}
schema_ref: xml-ecb-cubes@v1
