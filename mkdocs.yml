# The manual as a site. `zensical serve` shows it, and `zensical build` writes it to site/.
site_name: harness
site_description: An audit harness for LLM judges
theme:
  font: false # The site loads nothing from another host.
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
# Only what a repository viewer renders too.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}
nav:
  - index.md
  - Audit a judge:
      - walk-throughs.md
      - your-own-data.md
      - recorded-verdicts.md
      - other-tools.md
      - your-own-judge.md
      - verdicts.md
      - scores.md
      - criteria.md
      - without-labels.md
  - Call a model:
      - judges.md
      - local-models.md
      - hosted-models.md
      - costs.md
      - prompts.md
      - probes.md
  - Act on the results:
      - grades.md
      - improving.md
      - panels.md
      - comparing.md
      - true-score.md
      - releases.md
      - automation.md
  - Keep watch:
      - gates.md
      - monitoring.md
      - model-changes.md
  - Get good labels:
      - labelling.md
      - labels.md
      - rechecking.md
      - people.md
      - slices.md
      - planning.md
  - Reference:
      - report.md
      - config.md
      - file-formats.md
      - api.md
      - glossary.md
      - Methods:
          - Overview: methods.md
          - methods/ratings.md
          - methods/agreement.md
          - methods/grading.md
          - methods/stability.md
          - methods/pools.md
          - methods/leaderboards.md
          - methods/correction.md
          - methods/alarms.md
          - methods/automation.md
          - methods/raters.md
          - methods/intervals.md
          - methods/planning.md
      - benchmarks.md
      - architecture.md
      - extending.md
