# D3code (Davani et al. 2024), at github.com/google-research-datasets/D3code. It allows the scheme S2 alone.
# The scale is from its README, and the column names from public code that reads it. This was run on a file made to
# match them, not on the published one.
name: d3code
corpus:
  scale: {ordinal: [0, 1, 2, 3, 4]}
  ratings: d3-ratings.csv
  pool: everyone
  # To make each region a pool, replace `pool` with:
  # raters: {path: d3-raters.csv, columns: {rater: rater_id, pool: Region}}
  columns: {item: item_id, rater: rater_id, label: rating_raw}
  labels: {-1: null}   # the rater did not understand the text
