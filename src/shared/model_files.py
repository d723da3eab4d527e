"""Where a model's files come from."""

from pathlib import Path


def fetch(model: str, file: str) -> Path:
    """A file of a model in a folder, or on the Hugging Face Hub."""
    if Path(model).is_absolute():
        return Path(model, file)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(model, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(model, file))
