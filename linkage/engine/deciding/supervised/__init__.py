"""Supervised models: classifiers trained on labelled comparison vectors."""

from linkage.engine.deciding.supervised.classifier import SupervisedModel, TrainingExamples
from linkage.engine.deciding.supervised.ensemble import TreeEnsemble
from linkage.engine.deciding.supervised.logistic import LogisticRegression
from linkage.engine.deciding.supervised.neighbours import NearestNeighbours
from linkage.engine.deciding.supervised.tree import DecisionTree

__all__ = [
    "DecisionTree",
    "LogisticRegression",
    "NearestNeighbours",
    "SupervisedModel",
    "TrainingExamples",
    "TreeEnsemble",
]
