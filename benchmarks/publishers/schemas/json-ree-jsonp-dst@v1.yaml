schema: json-ree-jsonp-dst@v1
fields:
  - name: time
    type: timestamp
    tz: Europe/Madrid
    extract: {strategy: sql, expression: "REGEXP_REPLACE(ts, ' 2[AB]:', ' 02:')"}
    second_hour_when: "ts LIKE '% 2B:%'"
    required: true
  - {name: demand_mw, type: int, unit: MW, extract: {column: dem}, required: true}
  - {name: wind_mw, type: int, unit: MW, extract: {column: eol}, required: true}
