name: xml-ceps-soap-legend
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xml-ceps-soap-legend/CrossborderPowerFlows.xml"}
container: {kind: xml, rows: //data/item}
schema_ref: xml-ceps-soap-legend@v1
