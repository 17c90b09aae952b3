"""Evaluation of runs against ground truth, audits and labels."""
