# Written by tools/find_endgames.py. For measuring only: never train on these.
format_version: 1
endgames:
  - {position: ".R..../r.b.B./....../....../....../...... 0", plies: 4}
  - {position: "..b.B./.....r/....../....../....../....R. 0", plies: 4}
  - {position: "rr..../R...../.B..../....../..b.../...... 0", plies: 4}
  - {position: ".b..r./...r.R/.....B/....../....../...... 0", plies: 4}
  - {position: "..r.B./.....b/.R..../....../....../...... 0", plies: 5}
  - {position: "...R../....../....Bb/....../...r../...... 0", plies: 5}
  - {position: "..r.../....RR/....Bb/....../....../...... 0", plies: 5}
  - {position: "...b.R/...R.B/....../.....r/....../...... 0", plies: 5}
  - {position: "bR..../r.B..r/....../....../....../...... 0", plies: 5}
  - {position: "r.R.../....../b...../...r../.B..../...... 0", plies: 5}
  - {position: "..r.b./....../.....R/....b./....../.....B 0", plies: 5}
  - {position: ".b..../B.r.../.R..../....../.b..../...... 0", plies: 5}
