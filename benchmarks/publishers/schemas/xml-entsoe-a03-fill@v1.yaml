schema: xml-entsoe-a03-fill@v1
fields:
  - name: interval_start
    type: timestamp
    extract: {strategy: xpath, selector: "../timeInterval/start"}
    interval: {number: position, length_column: resolution}
    required: true
  - {name: psr_type, type: string, extract: {strategy: xpath, selector: "../../MktPSRType/psrType"}, required: true}
  - {name: mw, type: "decimal(14,6)", unit: MW, extract: {column: quantity}, required: true}
