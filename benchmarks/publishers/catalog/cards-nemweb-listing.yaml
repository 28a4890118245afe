name: cards-nemweb-listing
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/cards-nemweb-listing/nemweb_dispatch_scada_dirlisting.html"}
container: {kind: html, rows: 'a[href$=".zip"]'}
schema_ref: cards-nemweb-listing@v1
