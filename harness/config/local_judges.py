"""Settings of the judge that runs inside this process on transformers."""

import re
from typing import ClassVar, Literal

from pydantic import Field, JsonValue, field_validator

from harness.config.judge import LiveJudgeConfig
from harness.config.section import Text

_SET_ELSEWHERE = {
    "dtype": "Set `dtype` on the judge itself",
    "torch_dtype": "Set `dtype` on the judge itself",
    "revision": "Set `revision` on the judge itself",
    "token": "The run folder would keep it: set the environment variable HF_TOKEN instead",
}


class TransformersConfig(LiveJudgeConfig):
    NOT_HASHED: ClassVar[frozenset[str]] = LiveJudgeConfig.NOT_HASHED | {"device", "batch_tokens"}

    backend: Literal["transformers"]
    revision: Text | None = None
    """The branch, tag or commit of a model on the Hugging Face Hub. By default, `main`."""
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` takes 16 bits where the device computes in them natively. Replies in another dtype are not reused."""
    device: Text = "auto"
    """`cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a GPU if there is one."""
    batch_tokens: int | None = Field(None, gt=0)
    """About how many new tokens go through the model at once. Lower it if memory runs out. By default it is 8,192 on
    CUDA, and otherwise 512."""
    engine_args: dict[str, JsonValue] = Field(default_factory=dict)
    """Passed to `from_pretrained`, such as `device_map` or `trust_remote_code`."""
    chat_template_kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Variables for the model's chat template, such as `enable_thinking`."""

    @field_validator("device")
    @classmethod
    def _names_a_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
            raise ValueError(f"'{device}' is not a device. Use auto, cpu, mps, cuda, or cuda:N for one of several")
        return device

    @field_validator("engine_args")
    @classmethod
    def _leaves_out_what_is_set_elsewhere(cls, arguments: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in arguments:
            if name in _SET_ELSEWHERE:
                raise ValueError(f"`{name}` does not belong here. {_SET_ELSEWHERE[name]}")
        return arguments
