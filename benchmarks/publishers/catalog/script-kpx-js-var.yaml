name: script-kpx-js-var
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/script-kpx-js-var/realtime.html"}
container: {kind: json, after: var ictArr =}
steps:
  - {kind: filter, where: "regDate <> '0'"}
schema_ref: script-kpx-js-var@v1
