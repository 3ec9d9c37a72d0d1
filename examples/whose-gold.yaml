# The judge study of Jha 2026, "Whose Gold?" (arXiv 2608.15980), on MultiPref (Miranda et al. 2024, ODC-BY).
# MultiPref is downloaded once. Serve each model at Q8_0 with llama.cpp, one to a port:
#   llama-server -m Qwen3.6-27B-Q8_0.gguf --port 8082
# benchmarks/check_multipref.py recounts the paper's figures for the pools, and needs no model.
#
# The paper found, with the lean in points:
#   judge             lean, a_tie_b   order_consistent_as_drawn   lean, per_rater   order_change
#   Qwen3.6-35B-A3B   -2.2            -6.9                        -1.6              44.6%
#   Qwen3.6-27B       -3.5            -5.2                        -2.5              24.5%
#   Gemma-4-26B-A4B   -1.8            -3.7                        -0.6              23.7%
#
# Expect other digits. This study has not been run, and it differs from the paper's:
# - The prompts are the harness's own, as is the way a long text is clipped (in the middle).
# - The sample has the paper's size and strata, but not its items.
# - The GGUF files and the build of llama.cpp are yours.
# - Intervals reweight whole prompts, and a second interval allows for who was hired, so they may be wider.
# - The paper's "reversal" is `order_change` here; `order_reversal` counts only opposite winners.
# - `a_tie_b` is the headline because it is the paper's. It favours response A; `force_tie` is reported beside it.
name: whose-gold
corpus: {name: multipref}
pools: [crowd, expert]
sample: {items: 2500, split_share: 0.6}
primary: {condition: json, rule: a_tie_b}
conditions:
  formats: [json, token, prefill]
  placement: system
  clip: 6000
judges:
  - {name: qwen3.6-35b-a3b, backend: llama.cpp, model: Qwen3.6-35B-A3B, base_url: "http://127.0.0.1:8081/v1", temperature: 0}
  - {name: qwen3.6-27b, backend: llama.cpp, model: Qwen3.6-27B, base_url: "http://127.0.0.1:8082/v1", temperature: 0}
  - {name: gemma-4-26b-a4b, backend: llama.cpp, model: Gemma-4-26B-A4B, base_url: "http://127.0.0.1:8083/v1", temperature: 0}
