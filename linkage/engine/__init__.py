"""Record linkage without Django. `pipeline` chains the stages.

The public modules are `frames`, `errors`, `names.matcher` and `names.search`, and for plug-ins `searching.searcher`,
`comparing.comparator`, `deciding.model` and `deciding.cut`, with the types that docs/plug-ins.md lists.
"""
