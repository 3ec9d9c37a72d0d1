"""Write a model from the Hugging Face Hub as a GGUF, with no loss of precision.

    python scripts/make_gguf.py FILE

That writes the small one that the tests serve. It knows SmolLM2 and SmolLM3: for others, use llama.cpp's converter.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoTokenizer

TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# By architecture, llama.cpp's name for the way that text is split before it is tokenized.
SPLITTING = {"llama": "smollm", "smollm3": "smaug-bpe"}


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict, folder: Path) -> None:
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer.convert_ids_to_tokens(range(config["vocab_size"]))
    kinds = {
        token.content: gguf.TokenType.CONTROL if token.special else gguf.TokenType.USER_DEFINED
        for token in tokenizer.added_tokens_decoder.values()
    }
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(SPLITTING[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)


def add_weights(writer: gguf.GGUFWriter, config: dict, folder: Path, widen: bool) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    # transformers rotates dimension i of a head with i + head/2; llama.cpp rotates neighbours.
    neighbours = np.arange(head).reshape(2, -1).T.ravel()
    for shard in sorted(folder.glob("*.safetensors")):
        for theirs, weights in load_file(shard).items():
            assert weights.dtype == torch.bfloat16
            if "q_proj" in theirs or "k_proj" in theirs:
                weights = weights.unflatten(0, (-1, head))[:, neighbours].flatten(0, 1)
            name = names.get_name(theirs, (".weight",))
            if widen or weights.ndim == 1:
                writer.add_tensor(name, weights.float().numpy())
            else:
                writer.add_tensor(name, weights.view(torch.int16).numpy(), raw_dtype=gguf.GGMLQuantizationType.BF16)


def write_gguf(file: Path, model: str = TEST_MODEL, dtype: str = "float32") -> None:
    wanted = ["*.safetensors", "*.json", "*.jinja"]
    folder = Path(snapshot_download(model, allow_patterns=wanted, ignore_patterns="*/*"))
    config, draft = json.loads((folder / "config.json").read_text()), file.with_suffix(".draft")
    writer = gguf.GGUFWriter(draft, config["model_type"])
    add_shape(writer, config)
    add_tokenizer(writer, config, folder)
    add_weights(writer, config, folder, widen=dtype == "float32")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    draft.replace(file)


if __name__ == "__main__":
    write_gguf(Path(sys.argv[1]))
