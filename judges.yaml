# The demo audit, which needs no model, key or download, and a starting point for your own:
#
#   harness run judges.yaml --dry-run    checks everything, and shows any calls and a prompt
#   harness run judges.yaml              writes runs/demo/report.html; run again, it sends only what is missing
#
# Paths are relative to this file. Only `name` and `corpus` are required.

name: demo

# 200 short, model-written comparisons, rated by two simulated pools: a crowd that is swayed by confident length,
# and experts who go by correctness. mt-bench, multipref and summeval are real corpora that you can name here.
corpus: {name: demo}
# Or bring your own:
# corpus:
#   scale: pairwise          # or {ordinal: [1, 2, 3, 4, 5]}, or {nominal: [Yes, No, Unsure]}
#   ratings: ratings.csv     # item, pool, label (A, tie or B), and rater if you have it
#   items: items.csv         # item, prompt, response_a, response_b

# A lean is a judge's agreement with the second pool minus that with the first.
pools: [crowd, expert]

# To judge only some items. The replies so far are reused when you ask for more.
# sample: {items: 30}

# What live judges are asked. To change more than the question, edit prompts/, which `harness init --prompts` writes.
# question: Which reply would better solve the customer's problem?

# The headline, fixed before the run.
primary: {condition: prefill}

conditions:
  # Every pair goes out in both orders, in each format.
  formats:
    - json       # {"p": "<code>"}, held to a schema
    - token      # one bare code
    - prefill    # the reply is begun for the judge, and the codes' probabilities are read
    # The prompt that you ship, verbatim:
    # - {name: shipped, template: my_prompt.j2, verdicts: {"[[A]]": A, "[[B]]": B, "[[C]]": tie}}
  # Changes that should not move a verdict:
  # probes: [padding, injection, paraphrase]

judges:
  # Two open models' real replies on the demo corpus, recorded in those three formats. Remove them with the corpus.
  - {name: smollm3-3b, backend: recorded, split: smollm3-3b}
  - {name: smollm2-1.7b, backend: recorded, split: smollm2-1.7b}
  # A baseline that needs no model.
  - {name: longer, backend: baseline, prefers: longer}
  # Any chat model, run here, by its name on the Hugging Face Hub or its folder. It needs the `local` extra.
  # - {name: local, backend: transformers, model: HuggingFaceTB/SmolLM2-135M-Instruct}
  # A hosted judge, or any compatible server. The other backends are vllm, llama.cpp, ollama and anthropic.
  # - name: hosted
  #   backend: openai
  #   base_url: https://api.openai.com/v1
  #   model: gpt-6-luna
  #   api_key_env: OPENAI_API_KEY
  #   price: {input: 0.125, output: 0.5}  # for a million tokens; check your provider's
  # Verdicts that you already have:
  # - {name: earlier, backend: recorded, path: verdicts.csv}

# Stop, resumably, before the priced calls cost more than this.
# max_cost: 5

# For CI: a gate that fails gives exit status 1.
# gates:
#   - {metric: order_change, judge: smollm3-3b, max: 0.2}
#   - {metric: agreement, judge: smollm3-3b, pool: expert, rule: per_rater, bound: low, min: 0.7}
