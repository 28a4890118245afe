name: json-ree-jsonp-dst
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/json-ree-jsonp-dst/demandaGeneracionPeninsula.json"}
container: {kind: json, rows: valoresHorariosGeneracion}
schema_ref: json-ree-jsonp-dst@v1
