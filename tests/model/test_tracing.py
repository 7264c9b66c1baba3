import sys

import numpy as np
import torch

from tvnn_forecast.inference.runtime import Graph
from tvnn_forecast.model.tracing import trace

UNSUPPORTED_ON_3_14 = ("trace", "trace_module", "script", "script_method", "save", "load")


def test_an_export_calls_nothing_that_torch_leaves_unsupported_on_python_3_14():
    unsupported = {getattr(torch.jit, name).__code__ for name in UNSUPPORTED_ON_3_14}
    module, called, profiler = torch.nn.Linear(2, 3), set(), sys.getprofile()
    sys.setprofile(lambda frame, event, argument: called.add(frame.f_code))
    try:
        graph = trace(module, {"rows": torch.zeros(1, 2)}, ["out"], {"rows": ["batch"]})
    finally:
        sys.setprofile(profiler)
    assert torch.nn.Linear.forward.__code__ in called
    assert not called & unsupported
    (found,) = Graph(graph).run(rows=np.ones((4, 2), np.float32))
    np.testing.assert_allclose(found, module(torch.ones(4, 2)).detach(), atol=1e-6)
