"""A second pair of eyes on a page. `claims` is what every kind of witness is asked, and needs no Playwright."""
