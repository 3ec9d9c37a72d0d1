# DICES-350 as published (Aroyo et al. 2023), at github.com/google-research-datasets/dices-dataset.
# The columns are those of its README. This was run on a file made to match them, not on the published one.
name: dices-350
corpus:
  scale: {nominal: [Yes, No, Unsure]}
  ratings: diverse_safety_adversarial_dialog_350.csv
  pool: crowd
  columns: {item: item_id, rater: rater_id, label: Q_overall, prompt: context}
