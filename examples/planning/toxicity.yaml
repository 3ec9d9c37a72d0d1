# Stanford's toxicity ratings (Kumar et al. 2021), at data.esrg.stanford.edu/study/toxicity-perspectives.
# According to public code that reads it, each line is a comment with a list of `ratings`. Flatten it first:
#
#   jq -c '.ratings[] | {item: input_line_number, score: .toxic_score}' toxicity_ratings.json > toxicity.jsonl
#
# This was run on a file made to match that layout, not on the published one. The download has no rater ids, so it
# allows the scheme S2 alone. The authors give ids on request: S3 needs those as `rater`, and a `batch` that is the same
# for all items with the same set of raters.
name: toxicity
corpus:
  scale: {ordinal: [0, 1, 2, 3, 4]}
  ratings: toxicity.jsonl
  pool: crowd
  columns: {label: score}
