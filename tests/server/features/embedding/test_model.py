import json
import subprocess
import sys

import numpy as np
import pytest

from epigraph.server.features.embedding.model.transformer import Model
from epigraph.shared.model_files import DEFAULT_MODEL, fetch, weights_files

TEXT = "The car would not start this morning"


@pytest.fixture
def model(tmp_path):
    """The default model's weights, in a folder whose other files a test chooses."""
    (tmp_path / "model.onnx").symlink_to(fetch(DEFAULT_MODEL, *weights_files(DEFAULT_MODEL)))
    (tmp_path / "tokenizer.json").symlink_to(fetch(DEFAULT_MODEL, "tokenizer.json"))

    def load(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(json.dumps(content))
        return Model(str(tmp_path), 1)

    return load


def vector(model, text, documents=False):
    return np.frombuffer(model.encode([text], documents, False)[0].vector, "<f4")


@pytest.mark.parametrize("mode", ["cls_token", "max_tokens", "lasttoken"])
def test_pooling_is_the_models_own(model, mode):
    mean = vector(model({}), TEXT)
    pooled = model({"1_Pooling/config.json": {f"pooling_mode_{mode}": True}})
    assert vector(pooled, TEXT) @ mean < 0.9


def test_a_vector_does_not_depend_on_the_texts_beside_it():
    texts = [TEXT, "WARNING: 404!", f"{TEXT} at all", "ok", "A long story. " * 100]
    alone = [Model(DEFAULT_MODEL, 1).encode([text], True, True)[0] for text in texts[:2]]
    model = Model(DEFAULT_MODEL, 2)
    assert (
        model.encode(texts, True, True)[:2] == model.encode(texts[::-1], True, True)[:2:-1] == alone
    )


def test_prefixes_and_the_window_are_the_models_own(model):
    plain = model({})
    own = model(
        {
            "config_sentence_transformers.json": {"prompts": {"query": "q: ", "passage": "p: "}},
            "sentence_bert_config.json": {"max_seq_length": 6},
        }
    )
    assert vector(own, TEXT) == pytest.approx(vector(plain, "q: The car"))
    assert vector(own, TEXT, documents=True) == pytest.approx(vector(plain, "p: The car"))


def test_a_layer_that_the_weights_lack_is_refused(model):
    with pytest.raises(ValueError, match="Dense"):
        model({"modules.json": [{"type": "sentence_transformers.models.Dense", "path": "2"}]})


def test_telemetry_is_off_before_the_runtime_is_imported():
    probe = """
import os, sys
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
                 and print(os.environ["ORT_DISABLE_TELEMETRY"]))
os.environ["ORT_DISABLE_TELEMETRY"] = "0"
import epigraph.server.features.embedding.model.transformer
"""
    assert subprocess.check_output([sys.executable, "-c", probe], timeout=60).split() == [b"1"]


def test_a_querys_tokens_match_the_same_word_in_a_document():
    model = Model(DEFAULT_MODEL, 1)
    [query] = model.encode(["Xylophone lessons?"], False, True)
    [document] = model.encode(["my lessons"], True, True)
    assert [*dict.fromkeys(query.words)] == ["Xylophone", "lessons", "?"]
    signs = np.unpackbits(np.frombuffer(document.tokens, np.uint8)).reshape(2, 384) * 2.0 - 1
    products = np.frombuffer(query.tokens, np.int8).reshape(len(query.words), 384) @ signs.T
    assert np.unravel_index(products.argmax(), products.shape) == (query.words.index("lessons"), 1)
