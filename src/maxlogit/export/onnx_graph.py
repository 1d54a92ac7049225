"""A small builder over the `onnx` package's helpers."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from maxlogit import __version__

try:
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError(
        'Export to ONNX needs the onnx package. In the clone, run: pip install ".[onnx]"'
    ) from error

# The first versions with RegexFullMatch and with doubles as keys: ONNX 1.15, ONNX Runtime 1.17.
_OPSETS = {"": 20, "ai.onnx.ml": 4}
_IR_VERSION = 9


class Graph:
    """Values are names. An operand that is not a name becomes a constant."""

    def __init__(self, input_names: Iterable[str]) -> None:
        self._taken = set(input_names)
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, dtype: type, *width: int) -> str:
        self._inputs.append(_described(name, dtype, width))
        return name

    def output(self, name: str, value: str, dtype: Any, *width: int) -> None:
        name = self._unused(name)
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_described(name, dtype, width))

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self.constant(value) for value in operands]
        result = self._unused(f"{operator}{len(self._nodes)}")
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, value: Any) -> str:
        name = self._unused(f"constant{len(self._constants)}")
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def look_up(self, value: str, codes: dict[Any, int], default: int, dtype: type) -> str:
        return self.apply(
            "LabelEncoder",
            value,
            domain="ai.onnx.ml",
            keys_tensor=numpy_helper.from_array(np.array(list(codes), dtype)),
            values_tensor=numpy_helper.from_array(np.array(list(codes.values()), np.int64)),
            default_tensor=numpy_helper.from_array(np.array([default], np.int64)),
        )

    def to_model(self, properties: dict[str, str]) -> Any:
        model = helper.make_model(
            helper.make_graph(
                self._nodes, "maxlogit", self._inputs, self._outputs, self._constants
            ),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="maxlogit",
            producer_version=__version__,
        )
        helper.set_model_props(model, properties)
        return model

    def _unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def _described(name: str, dtype: Any, width: tuple[int, ...]) -> Any:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, ["rows", *width])
