schema: html-hpsldc-rowspan@v1
fields:
  - {name: company, type: string, required: true}
  - {name: station, type: string, required: true}
  - {name: plant_gen_mw, type: "decimal(8,2)", unit: MW, extract: {column: PLANTGEN}, required: true}
