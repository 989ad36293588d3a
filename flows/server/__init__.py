"""Starting Prefect, its worker and the deployments."""
