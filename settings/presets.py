"""The presets, as changes to the sections' defaults."""

from typing import Any, Literal

Preset = Literal["demo", "standard", "paper"]

DEMO_TRAINING = {"steps": 400, "epochs": 400, "batch_size": 64, "learning_rate": 3e-3}
DEMO_TRAINING |= {"warmup_steps": 40, "validate_every": 100}
DEMO_DECODER = DEMO_TRAINING | {"vocabulary": 3000, "min_count": 1}
DEMO_SHAPE = {"layers": 1, "width": 96, "heads": 4, "feed_forward": 192}

PAPER_TRAINING = {"steps": 1_000_000, "epochs": 100, "validate_every": 1000}
PAPER_DECODER = PAPER_TRAINING | {
    "batch_size": 128,
    "learning_rate": 1e-4,
    "schedule": "constant",
    "weight_decay": 0,
    "dropout": 0.1,
    "vocabulary": 40_000,
    "min_count": 2,
    "spell_rare_words": False,
    "tie_output": False,
}

PRESETS: dict[Preset, dict[str, dict[str, Any]]] = {
    "demo": {
        "word2vec": {"dimensions": 64, "min_count": 1, "epochs": 3},
        "retriever": DEMO_TRAINING | {"steps": 200, "hidden": 48},
        "generator": DEMO_DECODER | DEMO_SHAPE,
        "seq2seq": DEMO_DECODER | {"width": 96},
        "ranker": DEMO_TRAINING | DEMO_SHAPE | {"base": "none", "steps": 200, "dimensions": 64},
        "triage": {"encoder": "none"},
    },
    "standard": {
        "retriever": {"steps": 1500, "dropout": 0.2},
        "generator": {
            "layers": 2,
            "feed_forward": 512,
            "steps": 1040,
            "epochs": 4,
            "optimizer": "muon",
            "learning_rate": 5e-3,
            "warmup_steps": 30,
            "weight_decay": 0.15,
            "dropout": 0.05,
            "unigram_bias": True,
        },
        "seq2seq": {"steps": 2600, "dropout": 0.15, "learning_rate": 2e-3},
        "ranker": {
            "layers": 8,
            "steps": 520,
            "epochs": 2,
            "learning_rate": 1.5e-4,
            "warmup_steps": 40,
            "dropout": 0,
            "validate_every": 130,
        },
    },
    "paper": {
        "retriever": PAPER_TRAINING
        | {"hidden": 256, "vocabulary": 100_000, "schedule": "constant"},
        "generator": PAPER_DECODER | {"layers": 6, "width": 512, "heads": 8, "feed_forward": 2048},
        "seq2seq": PAPER_DECODER | {"layers": 2, "width": 1024},
        "ranker": {"base": "none", "steps": 1500},
        "chat": {"system": "paper"},
    },
}
