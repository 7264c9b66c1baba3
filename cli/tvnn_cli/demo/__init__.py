"""The parts of `tvnn demo`: its models, its two services and a call to each endpoint."""
