"""Finds and downloads the files of embedding models and tokenizers."""

import json
from pathlib import Path
from typing import Any

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}


def weights_files(model: str) -> tuple[str, ...]:
    """Return the paths at which a model's weights may be, in the order to try them."""
    if model == DEFAULT_MODEL:
        # The first is twice as fast as the second, whose vectors it matches at a cosine of 0.99.
        return ("onnx/model_quantized.onnx", "onnx/model.onnx")
    return ("model.onnx", "onnx/model.onnx")


def find(model: str, file: str, *, download: bool = True) -> Path | None:
    """Return one of a model's files, from its folder or the Hugging Face Hub, or None if it has
    none.
    """
    if Path(model).is_absolute():
        return path if (path := Path(model, file)).exists() else None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    revision = _REVISIONS.get(model)
    cached = try_to_load_from_cache(model, file, revision=revision)
    if cached is not None or not download:  # the cache also remembers which files are absent
        return Path(cached) if isinstance(cached, str) else None
    try:
        return Path(hf_hub_download(model, file, revision=revision))
    except LocalEntryNotFoundError:
        raise  # the Hub is out of reach, so the file may well exist
    except EntryNotFoundError:
        return None


def fetch(model: str, *files: str) -> Path:
    """Return the first of these files that the model has, downloading it if need be."""
    failure: OSError = FileNotFoundError(f"it has no {' or '.join(files)}")
    for file in files:
        try:
            if path := find(model, file):
                return path
        except OSError as error:  # with the Hub out of reach, the next may still be in the cache
            failure = error
    raise failure


def load_tokenizer(file: Path, max_tokens: int | None = None) -> Any:
    """Load a tokenizer.json, without the padding and the length limit that it was saved with."""
    from tokenizers import Tokenizer

    limit = {
        "direction": "Right",
        "max_length": max_tokens,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    settings = {"padding": None, "truncation": limit if max_tokens else None}
    tokenizer = Tokenizer.from_str(json.dumps(json.loads(file.read_bytes()) | settings))
    # From version 1.0 of the library on, only a compiled tokenizer can encode.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
