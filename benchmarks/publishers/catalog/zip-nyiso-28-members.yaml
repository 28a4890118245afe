name: zip-nyiso-28-members
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/zip-nyiso-28-members/20250201rtfuelmix_csv.zip"}
container: {kind: csv, members: "*.csv"}
steps:
  - kind: filter
    where: >-
      "Fuel Category" = 'Wind'
schema_ref: zip-nyiso-28-members@v1
