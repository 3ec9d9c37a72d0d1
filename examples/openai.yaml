# A model on OpenAI's API. Put your key in OPENAI_API_KEY, and see the cost first:
#   harness run examples/openai.yaml --dry-run
name: openai
corpus: {name: demo}
conditions:
  formats: [json, token]     # this API has no prefill, and `token` runs unconstrained
max_cost: 1
judges:
  - name: luna
    backend: openai
    model: gpt-6-luna
    reasoning_effort: none   # at any other effort, the model takes no temperature
    concurrency: 16
    # batch: true            # half the price, within 24 hours
    # tokens_per_minute: 200000
    price: {input: 0.125, cached_input: 0.01, output: 0.5}   # for a million tokens; put in today's
