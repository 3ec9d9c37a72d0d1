# A model on Anthropic's API. Put your key in ANTHROPIC_API_KEY.
name: anthropic
corpus: {name: demo}
conditions:
  formats: [json, token]   # this API gives no log-probabilities, and `token` runs unconstrained
  repeats: 2               # it takes no temperature, so measure its noise
max_cost: 2
judges:
  - name: haiku
    backend: anthropic
    model: claude-haiku-5-5
    reasoning_effort: none             # or low, medium, high, to let it think under `json`
    # batch: true                      # half the price, within 24 hours
    price: {input: 0.1, output: 0.5}   # for a million tokens; put in today's
