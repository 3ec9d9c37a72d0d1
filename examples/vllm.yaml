# A model in vLLM. docs/local-models.md shows how to use many GPUs. First:
#   vllm serve Qwen/Qwen3-8B --max-model-len 8192 --generation-config vllm --enable-prompt-tokens-details \
#     --hf-overrides '{"head_dtype": "float32"}'
name: vllm
corpus: {name: demo}
judges:
  - name: qwen3-8b
    backend: vllm
    base_url: http://127.0.0.1:8000/v1   # or a list of replicas
    model: Qwen/Qwen3-8B
    chat_template_kwargs: {enable_thinking: false}
    concurrency: 64

  # With no server, vLLM runs in this process. That needs: pip install '.[vllm]'
  # - name: qwen3-32b
  #   backend: vllm
  #   model: Qwen/Qwen3-32B
  #   engine_args: {tensor_parallel_size: 2, max_model_len: 8192}
