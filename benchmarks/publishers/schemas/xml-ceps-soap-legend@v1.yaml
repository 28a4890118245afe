schema: xml-ceps-soap-legend@v1
fields:
  - {name: time, type: timestamp, extract: {column: date}, required: true}
  - name: pse_actual_mw
    type: "decimal(14,8)"
    unit: MW
    extract: {strategy: xpath, selector: "@*[name() = //serie[@name = 'PSE Actual [MW]']/@id]"}
    required: true
  - name: apg_actual_mw
    type: "decimal(14,8)"
    unit: MW
    extract: {strategy: xpath, selector: "@*[name() = //serie[@name = 'APG Actual [MW]']/@id]"}
    required: true
