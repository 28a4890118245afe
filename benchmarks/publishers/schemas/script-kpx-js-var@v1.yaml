schema: script-kpx-js-var@v1
fields:
  - {name: time, type: timestamp, tz: Asia/Seoul, extract: {column: regDate}, required: true}
  - {name: nuclear_mw, type: "decimal(14,6)", unit: MW, extract: {column: nuclearPower}, required: true}
  - {name: solar_mw, type: "decimal(14,6)", unit: MW, extract: {column: sunlight}, required: true}
