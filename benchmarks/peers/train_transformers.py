"""The Transformers `Trainer` on Marian, which is our Transformer once its embedding is swapped."""

from collections.abc import Sequence
from typing import Any

from job import BF16, DEVICE, END, PAD, START, Job, Pair, padded, shifted, sinusoids
from torch import Tensor, nn
from transformers import MarianConfig, MarianMTModel, Trainer, TrainerCallback, TrainingArguments

ATTENTION = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
LAYER = {"expand": "fc1", "contract": "fc2"} | {
    f"attention.{ours}": f"self_attn.{theirs}" for ours, theirs in ATTENTION.items()
}
CROSS = {f"cross.{ours}": f"encoder_attn.{theirs}" for ours, theirs in ATTENTION.items()}
NAMES = {"output": "lm_head"} | {
    f"{side}.{{}}.{ours}": f"model.{side}.layers.{{}}.{theirs}"
    for side, layer in (("encoder", LAYER), ("decoder", LAYER | CROSS))
    for ours, theirs in layer.items()
}


def build(job: Job) -> nn.Module:
    shape = job.shape
    sizes = {"layers": shape.layers, "attention_heads": shape.heads, "ffn_dim": shape.feed_forward}
    config = MarianConfig(
        vocab_size=shape.vocabulary,
        d_model=shape.width,
        dropout=shape.dropout,
        activation_function="relu",
        tie_word_embeddings=False,
        use_cache=False,
        pad_token_id=PAD,
        eos_token_id=END,
        decoder_start_token_id=START,
        # On a CPU, a step in bf16 takes about 40% longer with "sdpa".
        attn_implementation="eager" if DEVICE.type == "cpu" else "sdpa",
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    network = MarianMTModel(config)
    network.model.shared = job.embedding()
    for side in (network.model.encoder, network.model.decoder):
        side.embed_tokens = network.model.shared
        side.embed_positions.weight.data = sinusoids(*side.embed_positions.weight.shape)
        side.embed_positions.requires_grad_(False)
    job.start_from_ours(network, NAMES)
    network.final_logits_bias[0] = job.starting_weights()["output.bias"]
    return network


def inputs(contexts: Tensor, responses: Tensor) -> dict[str, Tensor]:
    mask = contexts != PAD
    return {"input_ids": contexts, "attention_mask": mask, "decoder_input_ids": shifted(responses)}


def collate(pairs: Sequence[Pair]) -> dict[str, Tensor]:
    contexts, responses = padded(pairs)
    return inputs(contexts, responses) | {"labels": responses.masked_fill(responses == PAD, -100)}


def main() -> None:
    job = Job()

    class Clock(TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            job.step_ended()

    arguments = TrainingArguments(
        job.folder / "output",
        max_steps=job.steps,
        per_device_train_batch_size=job.budget.batch_size,
        # The pairs come as "group_by_length" batched them in the whole corpus.
        train_sampling_strategy="sequential",
        learning_rate=job.budget.learning_rate,
        lr_scheduler_type="constant",
        optim="adamw_torch_fused",
        max_grad_norm=0,
        bf16=BF16,
        use_cpu=DEVICE.type == "cpu",
        dataloader_num_workers=0 if DEVICE.type == "cpu" else 2,
        torch_compile=job.compile,
        logging_nan_inf_filter=False,
        logging_strategy="no",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        remove_unused_columns=False,
        seed=job.budget.seed,
    )
    network = build(job)
    Trainer(network, arguments, collate, job.train, callbacks=[Clock()]).train()
    network.eval()
    loss = job.validation_loss(lambda *sides: network(**inputs(*sides)).logits)
    job.report(network, valid_loss=loss)


if __name__ == "__main__":
    main()
