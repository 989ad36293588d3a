"""The loop that a tutorial gives: `nn.Transformer`, fp32, Adam and random batches."""

import torch
import torch.nn.functional as F
from job import DEVICE, PAD, Job, padded, shifted, sinusoids
from torch import Tensor, nn
from torch.utils.data import DataLoader


class Network(nn.Module):
    def __init__(self, job: Job) -> None:
        super().__init__()
        shape = job.shape
        self.embedding = job.embedding()
        self.register_buffer("positions", sinusoids(256, shape.width))
        self.dropout = nn.Dropout(shape.dropout)
        sizes = shape.width, shape.heads, shape.layers, shape.layers, shape.feed_forward
        self.transformer = nn.Transformer(*sizes, shape.dropout, batch_first=True)
        self.output = nn.Linear(shape.width, shape.vocabulary)

    def embed(self, tokens: Tensor) -> Tensor:
        return self.dropout(self.embedding(tokens) + self.positions[: tokens.shape[1]])

    def forward(self, contexts: Tensor, responses: Tensor) -> Tensor:
        hidden = self.transformer(
            self.embed(contexts),
            self.embed(shifted(responses)),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(responses.shape[1], DEVICE),
            tgt_is_causal=True,
            src_key_padding_mask=contexts == PAD,
            memory_key_padding_mask=contexts == PAD,
        )
        return self.output(hidden)


def main() -> None:
    job = Job()
    network = Network(job).to(DEVICE)
    optimizer = torch.optim.Adam(network.parameters(), job.budget.learning_rate)
    for batch in DataLoader(job.train, job.budget.batch_size, collate_fn=padded):
        contexts, responses = (side.to(DEVICE) for side in batch)
        logits = network(contexts, responses).flatten(0, 1)
        F.cross_entropy(logits, responses.flatten(), ignore_index=PAD).backward()
        optimizer.step()
        optimizer.zero_grad()
        job.step_ended()
    job.report(network)


if __name__ == "__main__":
    main()
