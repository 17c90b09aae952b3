"""The automatic model: pretrained networks over features that mean the same in any table."""
