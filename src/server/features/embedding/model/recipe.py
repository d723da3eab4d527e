"""How a model is meant to be used, as the files that sentence-transformers saves describe it."""

import json
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from .....shared.model_files import DEFAULT_MODEL, find

_MAX_TOKENS = 512  # no text that is embedded is longer, and attention is quadratic
_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean",  # the same once it is normalized
    "pooling_mode_max_tokens": "max",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class Recipe(NamedTuple):
    max_tokens: int
    pooling: str = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    pools_prefix: bool = True
    lowercase: bool = False
    later_layers: tuple[str, ...] = ()
    """The layers after the pooling. Only weights that do their own pooling can include them."""


def recipe_of(model: str) -> Recipe:
    if model == DEFAULT_MODEL:
        return Recipe(256)  # this export lacks the files of its original that would say so

    def read(file: str) -> Any:
        path = find(model, file)
        return json.loads(path.read_text("utf-8-sig")) if path else {}

    modules = {each["type"].rpartition(".")[2]: each["path"] for each in read("modules.json")}
    pooling = read(str(PurePosixPath(modules.get("Pooling", "1_Pooling"), "config.json")))
    modes = [mode for key, mode in _POOLINGS.items() if pooling.get(key)]
    named = pooling.get("pooling_mode") or modes or "mean"
    mode = named if isinstance(named, str) else " and ".join(named)
    if mode not in _POOLINGS.values():
        raise ValueError(f"its pooling, {mode}, is not supported")
    encoder, settings = read("sentence_bert_config.json"), read("config_sentence_transformers.json")
    window = encoder.get("max_seq_length") or min(
        read("tokenizer_config.json").get("model_max_length", _MAX_TOKENS),
        read("config.json").get("max_position_embeddings", _MAX_TOKENS),
    )
    prompts = settings.get("prompts") or {}

    def prefix(*names: str) -> str:
        candidates = (*names, settings.get("default_prompt_name"))
        return next((prompts[name] for name in candidates if prompts.get(name)), "")

    return Recipe(
        int(min(window, _MAX_TOKENS)),
        mode,
        prefix("query"),
        prefix("document", "passage", "corpus"),
        pooling.get("include_prompt", True),
        encoder.get("do_lower_case", False),
        tuple(modules.keys() - {"Transformer", "Pooling", "Normalize"}),
    )
