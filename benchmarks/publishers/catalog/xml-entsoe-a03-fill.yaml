name: xml-entsoe-a03-fill
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/xml-entsoe-a03-fill/FI_production.xml"}
container: {kind: xml, rows: //Point}
columns:
  series: {extract: {strategy: xpath, selector: ../../mRID}}
  end: {extract: {strategy: xpath, selector: ../timeInterval/end}}
  resolution: {extract: {strategy: xpath, selector: ../resolution}}
steps:
  - kind: fill_gaps
    column: position
    by: [series, psr_type]
    span: {start: interval_start, end: end, length: resolution}
    carry: [quantity]
schema_ref: xml-entsoe-a03-fill@v1
