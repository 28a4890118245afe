schema: csv-eskom-blank-future@v1
fields:
  - name: interval_start
    type: timestamp
    tz: Africa/Johannesburg
    extract: {column: Date_Time_Hour_Beginning}
    required: true
  - {name: nuclear_mw, type: "decimal(30,22)", unit: MW, extract: {column: Nuclear_Generation}}
  - {name: hydro_mw, type: "decimal(30,22)", unit: MW, extract: {column: Hydro_Water_Generation}}
