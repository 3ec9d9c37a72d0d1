# What scripts/demo runs: the recorded judges of judges.yaml, and a model that runs here beside them.

name: demo
corpus: {name: demo}
pools: [crowd, expert]
primary: {condition: prefill}

judges:
  - {name: smollm3-3b, backend: recorded, split: smollm3-3b}
  - {name: smollm2-1.7b, backend: recorded, split: smollm2-1.7b}
  # A 270 MB download: quick on two cores, and too small to judge well.
  - {name: smollm2-135m, backend: transformers, model: HuggingFaceTB/SmolLM2-135M-Instruct}
  - {name: longer, backend: baseline, prefers: longer}
