"""Prefect flows, tasks and artifacts, and the Prefect server. The only importer of Prefect."""
