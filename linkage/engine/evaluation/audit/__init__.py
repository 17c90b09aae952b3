"""Accuracy audits: a sample of a run's candidates, stratified by score, and the estimates that follow from it.

The modules share one frame of candidates, with these columns:

    probability, decision   the run's (0 unmatched, 1 possible, 2 matched)
    guess                   the predicted match: the model's decision at one threshold, with no review
    label                   a label from outside the sample; such a pair represents only itself
    held_out                whether that label is for evaluation only, so that it does not override the model
    subgroup                optional: the pair's subgroup, if the audit is also stratified by a column
    stratum                 from `strata.assign_strata`
"""
