schema: csv-honduras-wide-hours@v1
fields:
  - name: interval_start
    type: timestamp
    tz: America/Tegucigalpa
    extract: {column: Fecha}
    format: "%m/%d/%Y"
    clock: hour
    required: true
  - {name: country, type: string, extract: {column: Planta}, required: true}
  - {name: flow_mw, type: "decimal(8,2)", unit: MW, required: true}
