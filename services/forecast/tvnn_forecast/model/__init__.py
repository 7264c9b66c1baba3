"""The TVNN in torch. Serving runs its exported graphs, and never imports this package.

Start at `network`, which maps the paper's equations to the modules. `coupled`, `related` and
`blend` are what training on a file can add after the network. `served` is what gets exported.
"""
