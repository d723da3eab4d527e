"""The three stores that search. Each imports its client late, in its own environment."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ..daemons import LARGE_QUOTA, EpigraphDaemon
from ..rows import CHROMA, EPIGRAPH, LANCEDB
from . import SearchSide

_BATCH_ITEMS = 2000
_CHROMA_MODEL_FILES = """
    config.json onnx/model.onnx special_tokens_map.json tokenizer_config.json tokenizer.json
    vocab.txt
"""


class Ours(SearchSide):
    packages: ClassVar = [EPIGRAPH, "numpy", "simsimd", "onnxruntime"]
    daemon: EpigraphDaemon

    def __init__(self, folder: Path) -> None:
        self.daemon = EpigraphDaemon(folder, environment=LARGE_QUOTA)
        self._embedded = 0

    @cached_property
    def _agent(self) -> dict[str, Any]:
        from ..solo import as_agent

        return as_agent(self.daemon)

    @cached_property
    def _graph(self) -> Any:
        import epigraph

        client = epigraph.connect_sync(**self._agent)
        return client.graph(f"agent:{client.agent}")

    def load(self, texts: list[str], vectors: Any) -> None:
        for start in range(0, len(texts), _BATCH_ITEMS):
            with self._graph.batch() as batch:
                for at, text in enumerate(texts[start : start + _BATCH_ITEMS], start):
                    batch.add_node(f"n{at}", {"text": text})
                    batch.set_vector(f"n{at}", vectors[at])

    def search(self, text: str | None, vector: Any, count: int) -> list[int]:
        mode = "keywords" if vector is None else "hybrid"
        hits = self._graph.search(text or "", count, vector=vector, mode=mode)
        return [int(hit.id[1:]) for hit in hits]

    def stop(self) -> None:
        self.daemon.stop()
        del self._graph

    def start(self) -> None:
        self.daemon.start()

    def embed(self, texts: list[str]) -> None:
        with self._graph.batch() as batch:
            for at, text in enumerate(texts, self._embedded):
                batch.add_node(f"n{at}", {"text": text})
        self._embedded += len(texts)
        hits = self._graph.search("report", wait=True)
        if hits.notes:
            raise RuntimeError("; ".join(hits.notes))


class Lance(SearchSide):
    packages: ClassVar = ["lancedb"]

    def __init__(self, folder: Path) -> None:
        import lancedb

        self._connect = lambda: lancedb.connect(folder / "lance")

    def load(self, texts: list[str], vectors: Any) -> None:
        import pyarrow as pa

        column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        data = pa.table({"id": range(len(texts)), "text": texts, "vector": column})
        self._table = self._connect().create_table("texts", data)
        self._table.create_fts_index("text")
        self._table.create_index(metric="cosine", index_type="IVF_SQ")

    def search(self, text: str | None, vector: Any, count: int) -> list[int]:
        if text is None:
            query = self._table.search(vector).distance_type("cosine")
        elif vector is None:
            query = self._table.search(text, query_type="fts")
        else:
            query = self._table.search(query_type="hybrid").vector(vector).text(text)
            query = query.distance_type("cosine")
        ids: list[int] = query.limit(count).to_arrow()["id"].to_pylist()
        return ids

    def stop(self) -> None:
        del self._table

    def start(self) -> None:
        self._table = self._connect().open_table("texts")


class Chroma(SearchSide):
    packages: ClassVar = ["chromadb", "onnxruntime"]
    has_keywords = False

    def __init__(self, folder: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        self._folder = folder
        self.start()

    def load(self, texts: list[str], vectors: Any) -> None:
        for start in range(0, len(texts), _BATCH_ITEMS):
            some = slice(start, start + _BATCH_ITEMS)
            ids = [*map(str, range(len(texts))[some])]
            self._texts.add(ids, embeddings=vectors[some], documents=texts[some])

    def search(self, text: str | None, vector: Any, count: int) -> list[int]:
        return [*map(int, self._texts.query([vector], n_results=count)["ids"][0])]

    def stop(self) -> None:
        self._client.close()

    def start(self) -> None:
        import chromadb

        settings = chromadb.Settings(anonymized_telemetry=False)
        self._client = chromadb.PersistentClient(self._folder / "chroma", settings)
        self._texts = self._client.get_or_create_collection(
            "texts", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def embed(self, texts: list[str]) -> None:
        for start in range(0, len(texts), _BATCH_ITEMS):
            some, first = texts[start : start + _BATCH_ITEMS], self._texts.count()
            ids = [*map(str, range(first, first + len(some)))]
            self._texts.add(ids, embeddings=self._model(some), documents=some)

    @cached_property
    def _model(self) -> Any:
        """Its default model, with the files from the Hub and not from its own bucket."""
        from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
        from huggingface_hub import hf_hub_download

        model = ONNXMiniLM_L6_V2()
        model.DOWNLOAD_PATH = self._folder / "model"
        folder = model.DOWNLOAD_PATH / model.EXTRACTED_FOLDER_NAME
        folder.mkdir(parents=True)
        for file in _CHROMA_MODEL_FILES.split():
            (folder / Path(file).name).symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", file))
        return model


DRIVERS = {EPIGRAPH: Ours, LANCEDB: Lance, CHROMA: Chroma}
