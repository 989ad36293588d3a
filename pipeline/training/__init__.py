"""The stages that train a network: each writes a job folder, and launches the training loop."""
