"""eole's own training run, with our embedding and starting weights put into its Transformer."""

from typing import Any

import torch.nn.functional as F
from eole import train_single
from eole.config.run import TrainConfig
from eole.models.model import EncoderDecoderModel
from job import BF16, DEVICE, PAD, START, Job
from torch import Tensor, nn

SPECIALS = ["<blank>", "<unk>", "<s>", "</s>"]  # its names, in the order of our ids
ATTENTION = {
    "query": "linear_query",
    "key": "linear_keys",
    "value": "linear_values",
    "output": "final_linear",
}
LAYER = {"expand": "mlp.gate_up_proj", "contract": "mlp.down_proj"} | {
    f"attention.{ours}": f"self_attn.{theirs}" for ours, theirs in ATTENTION.items()
}
CROSS = {f"cross.{ours}": f"context_attn.{theirs}" for ours, theirs in ATTENTION.items()}
NAMES = {
    f"{side}.{{}}.{ours}": f"{side}.transformer_layers.{{}}.{theirs}"
    for side, layer in (("encoder", LAYER), ("decoder", LAYER | CROSS))
    for ours, theirs in layer.items()
}


def write_texts(job: Job) -> dict[str, str]:
    """Each id becomes a word. eole adds the end token itself."""
    words = SPECIALS + [f"w{at}" for at in range(len(SPECIALS), job.shape.vocabulary)]
    texts = {"vocabulary": words}
    for at, side in enumerate(("src", "tgt")):
        rows = ([words[token] for token in pair[at].tolist()] for pair in job.train)
        texts[side] = [" ".join(row).removesuffix(" </s>") for row in rows]
    for name, lines in texts.items():
        (job.folder / name).write_text("\n".join(lines) + "\n")
    return {name: str(job.folder / name) for name in texts}


def configure(job: Job) -> TrainConfig:
    shape, files, on_gpu = job.shape, write_texts(job), DEVICE.type == "cuda"
    warm = job.warm * job.budget.batch_size
    return TrainConfig(
        data={"corpus": {"path_src": files["src"], "path_tgt": files["tgt"]}},
        src_vocab=files["vocabulary"],
        src_vocab_size=shape.vocabulary,
        share_vocab=True,
        vocab_size_multiple=1,
        seed=job.budget.seed + 1,  # 0 would leave it unseeded
        report_every=10**9,
        model={
            "architecture": "transformer",
            "layers": shape.layers,
            "hidden_size": shape.width,
            "heads": shape.heads,
            "transformer_ff": shape.feed_forward,
            "share_embeddings": True,
            "embeddings": {"word_vec_size": shape.width},
        },
        training={
            "model_path": str(job.folder / "model"),
            "train_steps": job.steps,
            "batch_size": job.budget.batch_size,
            # It sorts a bucket at a time: first the pairs of the warm-up, then the rest.
            "bucket_size_init": warm,
            "bucket_size_increment": len(job.train),
            "bucket_size": len(job.train) - warm,
            "param_init_method": "xavier_uniform",  # the default would also draw the norms' gains
            "optim": "adamw" if job.budget.weight_decay else "adam",
            "weight_decay": job.budget.weight_decay,
            "decay_method": "none" if job.budget.schedule == "constant" else "cosine",
            "warmup_steps": job.budget.warmup_steps,
            "learning_rate": job.budget.learning_rate,
            "max_grad_norm": 0,
            "dropout": [shape.dropout],
            "attention_dropout": [0],
            "compute_dtype": "bf16" if BF16 else "fp32",
            "use_amp": False,  # pure bf16, which is no slower than its mixed precision
            "torch_compile": job.compile,
            "log_attention_entropy": False,
            "num_workers": int(on_gpu),
            "world_size": 1,
            "gpu_ranks": [0] if on_gpu else [],
        },
    )


def main() -> None:
    job, built = Job(), []
    build_network, build_trainer = EncoderDecoderModel.for_training, train_single.build_trainer

    def with_our_weights(*arguments: Any, **how: Any) -> nn.Module:
        network = build_network(*arguments, **how)
        # eole multiplies what it looks up by the root of the width.
        embedding = job.embedding(job.shape.width**-0.5).to(network.generator.weight)
        network.src_emb.embeddings = network.tgt_emb.embeddings = embedding
        job.start_from_ours(network, NAMES)
        if job.shape.tie_output:
            network.generator = job.tied_output(embedding[0])
        else:
            job.start_from_ours(network, {"output": "generator"})
        built.append(network)
        return network

    def with_clock(*arguments: Any, **how: Any) -> Any:
        trainer = build_trainer(*arguments, **how | {"model_saver": None})
        step = trainer.optim.step
        trainer.optim.step = lambda: (step(), job.step_ended())
        return trainer

    EncoderDecoderModel.for_training, train_single.build_trainer = with_our_weights, with_clock
    train_single.main(configure(job), 0 if DEVICE.type == "cuda" else -1)
    network = built[0].eval()

    def logits(contexts: Tensor, responses: Tensor) -> Tensor:
        targets = F.pad(responses, (1, 0), value=START)
        return network.generator(network(contexts, targets, (contexts != PAD).sum(1)).dec_out)

    job.report(network, valid_loss=job.validation_loss(logits))


if __name__ == "__main__":
    main()
