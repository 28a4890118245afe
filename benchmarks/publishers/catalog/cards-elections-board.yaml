name: cards-elections-board
owner: benchmarks
transport: {url: "http://127.0.0.1:8742/cards-elections-board/chi_board_elections.html"}
container: {kind: html, rows: div.views-row}
schema_ref: cards-elections-board@v1
