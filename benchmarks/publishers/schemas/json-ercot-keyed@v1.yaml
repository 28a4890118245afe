schema: json-ercot-keyed@v1
fields:
  - {name: time, type: timestamp, extract: {strategy: key, up: 1}, required: true}
  - {name: fuel, type: string, extract: {strategy: key}, required: true}
  - {name: gen_mw, type: "decimal(30,22)", unit: MW, extract: {column: gen}, required: true}
