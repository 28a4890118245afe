# yaml-language-server: $schema=../.editor/contract.schema.json
schema: vessel-calls@v1
key: [id]
fields:
  - {name: id, type: int, required: true}
  - {name: vessel, type: string, required: true, extract: {strategy: path, path: vessel.name}}
  - {name: arrived, type: timestamp, format: epoch_seconds, required: true}
  - {name: status, type: string, enum: [moored, departed], required: true}
  - {name: cargo, type: list<string>}
