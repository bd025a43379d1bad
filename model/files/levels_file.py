"""The `levels` part of a model file."""

from math import prod

import numpy as np
from msgspec import Struct

from monro.model.levels.model import NO_VARIABLE, Block, BlockKind, Design, LevelModel, Occupancy, list_block_shapes
from monro.model.study import Study

MAX_PARAMETER = 100.0  # parameters are logarithms or standardized values; larger ones overflow
MAX_LOADING = 1e4


class _Block(Struct, omit_defaults=True):
    kind: BlockKind
    values: list[float]
    variable: str = ""
    parent: str = ""


class LevelsDocument(Struct):
    """Arrays are flat, with the last axis varying fastest. Lists over variables follow the file's `order`."""

    design: Design
    parameters: list[_Block]
    loadings: list[float]
    occupancy: dict[str, list[float]]


def build_levels_document(model: LevelModel) -> LevelsDocument:
    assert model.loadings is not None and model.occupancy
    names = (*model.study.names, "")  # NO_VARIABLE indexes the last
    blocks = [
        _Block(kind, values.ravel().tolist(), names[variable], names[parent])
        for (kind, variable, parent), values in model.parameters.items()
    ]
    occupancy = {name: values.ravel().tolist() for name, values in model.occupancy._asdict().items()}
    return LevelsDocument(model.design, blocks, model.loadings.round(5).ravel().tolist(), occupancy)


def parse_levels_document(document: LevelsDocument, study: Study) -> LevelModel:
    """Raise `ValueError` unless every array has the shape that the kernels, which check no bounds, rely on."""
    design, variable_count = document.design, len(study.names)
    if not study.outcome.cuts or {len(design.run_lengths), len(design.component_counts)} != {variable_count}:
        raise ValueError("its levels are not those of its study")
    shapes, parameters = list_block_shapes(study, design), {}
    for one in document.parameters:
        block = Block(one.kind, *(study.index(name) if name else NO_VARIABLE for name in (one.variable, one.parent)))
        parameters[block] = np.reshape(one.values, shapes.get(block, (0, -1)))
    expected = {block for block in shapes if block.parent < 0 or block.parent in study.parents(block.variable)}
    if parameters.keys() != expected:
        raise ValueError("its levels do not follow the graph")

    channel_count = sum(prod(values.shape[:2]) for block, values in parameters.items() if block.kind == "effect")
    state_count = sum(study.shape)
    sizes = ((len(design.grid.point_index),), (state_count, 2), (2, 2), (state_count, channel_count))
    arrays = [
        np.reshape(document.occupancy.get(name, []), size) for name, size in zip(Occupancy._fields, sizes, strict=True)
    ]
    loadings = np.reshape(document.loadings, (sum(values.size for values in parameters.values()), -1))
    model = LevelModel(study, design, parameters, loadings, Occupancy(*arrays))
    _check_ranges(model)
    return model


def _check_ranges(model: LevelModel) -> None:
    """Raise `ValueError` if a value is one that no fit gives."""
    assert model.loadings is not None and model.occupancy
    design, shares = model.design, model.occupancy.shares
    lengths = zip(design.run_lengths, design.component_counts, strict=True)
    is_valid = {
        "parameters": abs(model.vector).max() <= MAX_PARAMETER and abs(model.curvature) <= 10,
        "loadings": abs(model.loadings).max(initial=0) <= MAX_LOADING,
        "occupancy": all(abs(values).max(initial=0) <= MAX_LOADING for values in model.occupancy),
        "shares": shares.min() >= 0 and np.isclose(shares.sum(), 1, atol=1e-3),
        "spacing": 1e-4 <= design.grid.spacing <= MAX_PARAMETER,
        "lag": 1e-12 <= design.lag <= 1e12,
        "clock_knots": 0 <= design.clock_knots[0] <= design.clock_knots[-1] <= 1e15,
        "run_lengths": all(1e-15 <= length <= 1e15 or (length, count) == (0, 1) for length, count in lengths),
    }
    if names := [name for name, valid in is_valid.items() if not valid]:
        raise ValueError(f"its levels have {' and '.join(names)} out of range")
