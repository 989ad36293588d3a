"""Sizes and training budgets. Each preset changes some of them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .section import Section


class Word2VecSettings(Section):
    """Word vectors, from which the retriever and the generator start."""

    dimensions: int = Field(300, ge=8, description="Length of a word vector.")
    window: int = Field(5, ge=1, description="Words on each side that count as context.")
    min_count: int = Field(2, ge=1, description="Occurrences that a term needs to get a vector.")
    epochs: int = Field(10, ge=1, description="Passes over the training text.")
    all_epochs_up_to: int = Field(
        400_000,
        ge=1,
        description="Pairs above which the passes are cut in proportion, down to one.",
    )
    seed: int = Field(0, ge=0, description="Its own seed, in place of the top-level `seed`.")


class TrainingSettings(Section):
    """What every network's training has in common."""

    steps: int = Field(4000, ge=1, description="Most optimiser steps.")
    epochs: int = Field(20, ge=1, description="Most passes over the training pairs.")
    batch_size: int = Field(128, ge=2, description="Pairs in a step.")
    optimizer: Literal["adamw", "muon"] = Field(
        "adamw", description="AdamW for all weights, or Muon for the layers' matrices."
    )
    learning_rate: float = Field(1e-3, gt=0, description="Peak learning rate.")
    warmup_steps: int = Field(200, ge=0, description="Steps of linear warm-up.")
    schedule: Literal["linear", "constant"] = Field(
        "linear", description="After the warm-up, the rate falls linearly to zero or stays."
    )
    weight_decay: float = Field(0.01, ge=0, description="Decoupled weight decay; 0 is plain Adam.")
    dropout: float = Field(0.1, ge=0, lt=1, description="Dropout rate.")
    validate_every: int = Field(250, ge=1, description="Steps between validations.")
    patience: int = Field(3, ge=1, description="Validations without a gain before stopping.")
    seed: int = Field(0, ge=0, description="Its own seed, in place of the top-level `seed`.")


class RetrieverSettings(TrainingSettings):
    """The Siamese BiLSTM."""

    layers: int = Field(2, ge=1, description="LSTM layers.")
    hidden: int = Field(128, ge=4, description="Units per direction.")
    vocabulary: int = Field(12_000, ge=16, description="Most tokens; rarer terms are spelt.")


class DecoderSettings(TrainingSettings):
    """What the two generators have in common."""

    vocabulary: int = Field(6000, ge=16, description="Most tokens.")
    min_count: int = Field(2, ge=1, description="Occurrences that a token needs.")
    spell_rare_words: bool = Field(
        True, description="Write words outside the vocabulary as characters, not as unknown."
    )
    tie_output: bool = Field(True, description="Use the embeddings as the output layer too.")
    unigram_bias: bool = Field(
        False, description="Start the output layer from each token's frequency."
    )


class AttentionShape(Section):
    layers: int = Field(3, ge=1, description="Layers, on each side of a generator.")
    width: int = Field(256, ge=8, multiple_of=2, description="Model width.")
    heads: int = Field(4, ge=1, description="Attention heads.")
    feed_forward: int = Field(1024, ge=8, description="Width of the feed-forward layers.")

    @model_validator(mode="after")
    def heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class GeneratorSettings(AttentionShape, DecoderSettings):
    """The Transformer."""


class Seq2SeqSettings(DecoderSettings):
    """The baseline generator, which only `huiying experiment` trains."""

    layers: int = Field(2, ge=1, description="LSTM layers on each side.")
    width: int = Field(512, ge=8, description="Units in a layer.")


class RankerSettings(AttentionShape, TrainingSettings):
    """The query-to-reply model. A base model brings its own width, heads and feed_forward."""

    base: str = Field(
        "google-bert/bert-base-chinese",
        description="A BERT to take the first layers of: a hub id, a folder, or `none`.",
    )
    trained_layers: int = Field(
        3, ge=1, description="The top layers of a base that are trained. The others stay."
    )
    dimensions: int = Field(256, ge=8, description="Length of a text's vector.")
