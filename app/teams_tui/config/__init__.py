"""What users write and set: plan files, agent files, settings and providers."""
