schema: json-coes-parent-child@v1
fields:
  - {name: interval_start, type: timestamp, tz: America/Lima, extract: {column: Nombre}, shift: -30m, required: true}
  - {name: fuel, type: string, extract: {strategy: path, path: "^.Name"}, required: true}
  - {name: mw, type: "decimal(24,16)", unit: MW, extract: {column: Valor}, required: true}
