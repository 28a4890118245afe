# yaml-language-server: $schema=../.editor/contract.schema.json
schema: harbour-tenders@v1
key: [reference]
fields:
  - {name: reference, type: string, pattern: 'T-\d+', required: true, extract: {strategy: css, selector: .ref}}
  - {name: title, type: string, required: true, extract: {strategy: css, selector: h2}}
  - {name: budget, type: "decimal(12,2)", unit: EUR, required: true, extract: {strategy: css, selector: .budget}}
  - {name: closes, type: date, required: true, extract: {strategy: css, selector: .closes}}
