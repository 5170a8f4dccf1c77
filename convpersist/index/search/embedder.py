"""The embedding model. Finding out whether it is there imports nothing heavy, and only `download` uses the network."""

from __future__ import annotations

import functools
import json
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from convpersist.document.text import one_line
from convpersist.errors import ConvpersistError
from convpersist.storage import atomic, lock
from convpersist.storage.repository import Repository

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_COMPANIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_COMPLETE = "complete"
_MAX_TOKENS = 256


class Model(NamedTuple):
    name: str
    folder: Path
    is_own_folder: bool
    key: str  # what its vectors are kept under

    @property
    def is_present(self) -> bool:
        return self.is_own_folder or (self.folder / _COMPLETE).exists()


def configured(repo: Repository) -> Model | None:
    name = repo.config.embedding_model
    if name.lower() == "none":
        return None
    own = repo.root / os.path.expanduser(name)
    if os.path.isdir(own) or os.path.isabs(name) or name.startswith(("~", ".")):
        # Other weights may be put in the same folder, and their vectors cannot be compared with the old ones.
        stat = (own / weights).stat() if (weights := _weights(own)) else None
        return Model(str(own), own, True, f"{weights} {stat.st_size} {stat.st_mtime_ns}" if stat else "")
    import platformdirs

    folder = platformdirs.user_cache_path("convpersist", appauthor=False) / "models" / re.sub(r"[^\w.-]", "--", name)
    return Model(name, folder, False, name)


def _weights(folder: Path) -> str | None:
    return next((file for file in _WEIGHTS if os.path.exists(folder / file)), None)


def _fastembed() -> Any:
    # Both read these when they are imported, and report to their makers otherwise.
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import fastembed

    return fastembed.TextEmbedding


def _built_in(name: str) -> dict[str, Any] | None:
    return next(
        (known for known in _fastembed().list_supported_models() if known["model"].lower() == name.lower()), None
    )


def download(model: Model) -> None:
    """fastembed's own download would sleep through its retries for twelve seconds on a machine that is offline."""
    known = _built_in(model.name)
    import logging

    import huggingface_hub

    source = (known["sources"]["hf"] if known else None) or model.name
    weights = (
        [known["model_file"], *known["additional_files"]]
        if known
        else [_WEIGHTS[0 if source.startswith("Xenova/") else 2]]
    )
    try:
        atomic.make_folder(model.folder)
        with lock.locked(model.folder, timeout=600):
            if not model.is_present:
                logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
                huggingface_hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
                patterns = [*_COMPANIONS, *weights]
                huggingface_hub.snapshot_download(source, local_dir=model.folder, allow_patterns=patterns, token=False)
                # Offline, the hub's client is content with whatever an interrupted download left.
                for file in (*weights, "config.json", "tokenizer.json", "tokenizer_config.json"):
                    if not (model.folder / file).exists():
                        raise FileNotFoundError(f"{file} did not arrive")
                atomic.write(model.folder / _COMPLETE, b"")
    except Exception as error:  # the hub's client raises many kinds, from several HTTP libraries
        mend = "run `convpersist index` when online, or set embedding_model to a local folder or none"
        raise ConvpersistError(f"the model {model.name} could not be downloaded ({_cause(error)}); {mend}") from error


def _cause(error: Exception) -> str:
    return one_line(str(error).strip().partition("\n")[0], 160) or type(error).__name__


class Embedder:
    def __init__(self, model: Model) -> None:
        known = None if model.is_own_folder else _built_in(model.name)
        name = known["model"] if known else _register(model)
        # One thread to a text, and one text at a time: an int8 vector would otherwise depend on its batch.
        self._model = _fastembed()(name, cache_dir=str(model.folder), specific_model_path=str(model.folder), threads=1)
        self._tokenizer = self._model.model.tokenizer
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()  # a tokenizer.json may ask for a fixed length

    def query(self, text: str) -> NDArray[np.float32]:
        return _unit_length(next(iter(self._model.query_embed([text[:4000]]))))

    def passages(self, texts: Sequence[str]) -> list[bytes]:
        """As int8, on all cores."""
        from concurrent.futures import ThreadPoolExecutor

        def embed(text: str) -> bytes:
            vector = _unit_length(next(iter(self._model.passage_embed([text]))))
            return bytes((vector * SCALE).round().clip(-127, 127).astype("int8").tobytes())

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(embed, texts))

    def is_gibberish(self, text: str) -> bool:
        """The model cuts words that it has never seen into scraps, and finds all scraps alike."""
        spelled = re.findall(r"[^\W_]+", text)
        pieces = len(self._tokenizer.encode(" ".join(spelled), add_special_tokens=False).ids)
        # A rare word such as "throttling" is cut up too, but into syllables.
        return pieces >= 2.5 * len(spelled) and sum(map(len, spelled)) <= 2.6 * pieces


# Hardly any component of a unit vector of some hundred dimensions is above a third.
SCALE = 380


def _unit_length(vector: Any) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = (vector / (float((vector * vector).sum()) ** 0.5 or 1)).astype("float32")
    return unit


def _register(model: Model) -> str:
    if (weights := _weights(model.folder)) is None:
        raise FileNotFoundError("its folder has no model.onnx")
    embedding = _fastembed()
    from fastembed.common.model_description import ModelSource, PoolingType

    name = f"convpersist/{zlib.crc32(os.fsencode(model.folder / model.key)):08x}"
    if not _built_in(name):
        size = json.loads((model.folder / "config.json").read_bytes())["hidden_size"]
        embedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), size, model_file=weights)
    return name


@functools.cache
def load(model: Model) -> Embedder:
    """Kept for the life of the process, so that a server stays warm."""
    try:
        return Embedder(model)
    except Exception as error:  # onnxruntime and tokenizers raise their own kinds
        mend = (
            "correct embedding_model" if model.is_own_folder else f"delete {model.folder} and run `convpersist index`"
        )
        raise ConvpersistError(f"the model {model.name} cannot be loaded ({_cause(error)}); {mend}") from error
