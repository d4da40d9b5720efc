"""The `mer-prep` command."""
