"""The configuration: what it may hold, and how a user's file is merged and checked."""
