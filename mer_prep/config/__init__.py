"""The configuration: what it may hold, and how a user's file is merged and checked."""

from mer_prep.config.files import read_yaml
from mer_prep.config.load import load_config
from mer_prep.config.models import Config

__all__ = ["Config", "load_config", "read_yaml"]
