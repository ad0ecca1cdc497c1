"""A run folder. It names no path that it needs to predict, so it can be moved to another machine."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radbench.core.errors import RadbenchError
from radbench.core.files import PathLike, write_text, writing
from radbench.core.formats import read_versioned
from radbench.core.settings import fill
from radbench.models.registry import model_class

if TYPE_CHECKING:
    from radbench.models.base import Model

SCHEMA_VERSION = 1
CONFIG, ASSETS, LOG, CURVES, BEST, LAST = FILES = (
    "config.json", "model", "log.jsonl", "curves.png", "best.safetensors", "last.safetensors",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    folder: Path
    config: dict[str, Any]

    @classmethod
    def open(cls, folder: PathLike) -> "Run":
        path = Path(folder) / CONFIG
        if not path.is_file():
            raise RadbenchError(f"{folder} is not a run: it has no {CONFIG}. Name the --out folder of radbench train.")
        config = read_versioned(path, "run", SCHEMA_VERSION)
        if missing := {"model", "datasets", "seed", "settings"} - config.keys():
            raise RadbenchError(f"{path} lacks '{min(missing)}'. Name the --out folder of radbench train.")
        return cls(Path(folder), config)

    def build(self, overrides: Mapping[str, Any] | None = None) -> "Model":
        """The network, with no trained weights yet."""
        kind = model_class(self.config["model"])
        return kind(fill(kind.Settings, self.config["settings"] | dict(overrides or {})), self.folder / ASSETS)

    def load(self, overrides: Mapping[str, Any] | None = None) -> "Model":
        """The network with its best weights, ready to predict."""
        if not (self.folder / BEST).exists():
            raise RadbenchError(f"{self.folder} has not finished an epoch. Go on with radbench train --resume.")
        model = self.build(overrides)
        from radbench.core.tensors import load_weights

        model.load_weights(load_weights(self.folder / BEST), self.folder / BEST)
        return model.eval()

    def history(self) -> list[dict[str, Any]]:
        """The log's whole lines: a kill may have cut the last."""
        path = self.folder / LOG
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def best_epoch(self) -> dict[str, Any]:
        """The log's line for the weights that predictions use."""
        trained = [entry for entry in self.history() if entry["step"]]
        return max(trained, key=lambda entry: entry["validation"][self.config["monitor"]])

    def record(self, entry: Mapping[str, Any]) -> None:
        with writing(self.folder / LOG), (self.folder / LOG).open("a") as file:
            file.write(json.dumps(entry) + "\n")

    def rewind_log(self, lines: int) -> None:
        """Forget what happened after the last checkpoint."""
        write_text(self.folder / LOG, "".join(json.dumps(entry) + "\n" for entry in self.history()[:lines]))
