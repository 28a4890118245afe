schema: xls-bchydro-serial-times@v1
fields:
  - {name: time, type: timestamp, tz: America/Vancouver, round: half_even, required: true}
  - {name: bc_us_mw, type: "decimal(9,3)", unit: MW, extract: {column: "BC-US Actual"}, round: half_even}
