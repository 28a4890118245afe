schema: html-cyprus-greek@v1
fields:
  - {name: time, type: timestamp, tz: Asia/Nicosia, extract: {column: Timestamp}, required: true}
  - {name: wind_mw, type: int, unit: MW, extract: {match: "^Αιολική Παραγωγή"}, required: true}
  - {name: demand_mw, type: int, unit: MW, extract: {match: "^Συνολική Ζήτηση"}, required: true}
