name: xml-cbr-cp1251
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xml-cbr-cp1251/success.xml"}
container: {kind: xml, rows: Valute}
schema_ref: xml-cbr-cp1251@v1
