"""Infers from the data whatever a configuration leaves empty."""

from linkage.engine.autoconfig.completion import complete_config, infer_config

__all__ = ["complete_config", "infer_config"]
