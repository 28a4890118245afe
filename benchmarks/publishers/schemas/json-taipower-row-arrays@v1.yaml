schema: json-taipower-row-arrays@v1
fields:
  - {name: as_of, type: timestamp, tz: Asia/Taipei, extract: {strategy: path, path: "$['']"}, required: true}
  - {name: fuel, type: string, extract: {strategy: column_index, index: 0}, regex: '<b>(.*?)</b>', required: true}
  - {name: unit, type: string, extract: {strategy: column_index, index: 2}, strip_html: true, required: true}
  - name: capacity_mw
    type: "decimal(9,3)"
    unit: MW
    extract: {strategy: column_index, index: 3}
    null_values: ["-", N/A]
  - name: output_mw
    type: "decimal(9,3)"
    unit: MW
    extract: {strategy: column_index, index: 4}
    null_values: ["-", N/A]
