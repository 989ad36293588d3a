"""Networks, their training loop and beam search. Needs only torch, numpy and safetensors."""
