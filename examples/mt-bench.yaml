# GPT-4 as a judge on MT-Bench, against the paper's authors and its expert raters (Zheng et al. 2023, CC BY 4.0).
# Both files are downloaded once, at a fixed revision. No model runs.
name: mt-bench
corpus:
  name: mt-bench
  # path: ../../shared/data/mt-bench/human.parquet   # a local copy, in place of the download
  # merge_mirrored: false                            # keep "x against y" and "y against x" as two items
pools: [author, expert]
judges:
  # The published verdicts already combine both orders, so they give no order figures.
  - {name: gpt-4, backend: recorded, split: gpt4_pair}
  # In its place, a local table with a row for each order (question_id, turn, model_a, model_b, label) gives them all.
  # Its later repeats come from other runs, whose settings are unknown, so they would not measure rerun noise:
  # - {name: gpt-4, backend: recorded, path: ../../shared/data/mt-bench/gpt4_verdicts.csv, where: {repeat: 0}}
  - {name: longer, backend: baseline, prefers: longer}
