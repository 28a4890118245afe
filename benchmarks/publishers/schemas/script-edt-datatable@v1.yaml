schema: script-edt-datatable@v1
fields:
  - {name: source, type: string, extract: {strategy: path, path: "c[0].v"}, required: true}
  - {name: mw, type: "decimal(9,3)", unit: MW, extract: {strategy: sql, expression: "kw / 1000"}, required: true}
