schema: csv-kyushu-sjis-2400@v1
fields:
  - {name: interval_end, type: timestamp, tz: Asia/Tokyo, extract: {column: DATE}, clock: TIME, required: true}
  - {name: demand_mw, type: int, unit: MW, extract: {column: エリア需要}, required: true}
  - {name: lng_mw, type: int, unit: MW, extract: {column: "火力（ＬＮＧ）"}, required: true}
  - {name: battery_mw, type: int, unit: MW, extract: {column: 蓄電池}, required: true}
