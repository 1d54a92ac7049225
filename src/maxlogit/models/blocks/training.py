"""From a source of blocks to a likelihood that the ordinary solvers fit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from maxlogit.arrays import Array
from maxlogit.models.blocks import as_source
from maxlogit.models.blocks.outline import outline
from maxlogit.models.blocks.rows import Rows, RowSource
from maxlogit.models.blocks.survey import Reading, Survey, draw_sample, sample_rows
from maxlogit.models.encoding import Encoding
from maxlogit.models.matrices import refuse_non_finite
from maxlogit.models.targets import class_factors, read_family, read_offset, with_class_factors
from maxlogit.models.training import Training, read_training
from maxlogit.objective.families import Family, Multinomial
from maxlogit.objective.likelihood import Likelihood
from maxlogit.objective.summed import Census, Summed

# A remote sample costs rounds of its own, so it must leave out most of the rows.
_MOST_HELD_SHARE = 0.25


@dataclass(frozen=True)
class Encoder:
    """Makes any block's likelihood. It travels to wherever the block is."""

    reading: Reading
    encoding: Encoding
    classes: Array
    family: Family
    """Of no rows: it gives the loss and the type of its target."""

    def __call__(self, block: Rows) -> Likelihood | None:
        rows = self.reading.counted(block)
        return None if rows is None else self.encode(rows)

    def encode(self, rows: Rows) -> Likelihood:
        with rows.locating_errors():
            design = self.encoding.transform(rows.X)
            offset = read_offset(rows.offset, len(rows), self.family.n_scores)
            own_classes, target = self.reading.labels(rows.y)
        if not self.reading.soft_labels:
            numbers = np.searchsorted(self.classes, own_classes)
            target = numbers.astype(self.family.target.dtype).take(target)
        elif self.family.n_scores == 1:
            target = target[:, 1].copy()
        return Likelihood(design, replace(self.family, target=target, weight=rows.weight), offset)

    def refuse_non_finite(self, block: Rows) -> None:
        if (rows := self.reading.counted(block)) is not None:
            design = self.encode(rows).design
            with rows.locating_errors():
                refuse_non_finite(design, self.encoding.coefficient_names)


@dataclass(frozen=True, kw_only=True)
class BlockTraining(Training):
    likelihood: Summed
    encoder: Encoder
    n_absent: int
    """Rows of zero weight."""

    def class_weighted(self, class_weight: Any) -> Likelihood:
        likelihood, census = self.likelihood, self.likelihood.census
        if class_weight is None:
            return likelihood
        n_classes = len(self.classes)
        row_per_class = Multinomial(np.arange(n_classes), census.class_totals, n_classes)
        factors = class_factors(class_weight, self.classes, row_per_class)
        census = replace(census, class_totals=census.class_totals * factors)
        return likelihood.mapped(partial(_class_weighted, factors), census)

    def refuse_non_finite(self) -> None:
        self.likelihood.source.fold(self.encoder.refuse_non_finite, max)


def _class_weighted(factors: Array, block: Likelihood) -> Likelihood:
    return Likelihood(block.design, with_class_factors(block.family, factors), block.offset)


def read_anywhere(
    options: Any, X: Any, y: Any, sample_weight: Any, offset: Any, penalised: bool
) -> Training:
    """Do as `read_training` does, but leave data that comes in blocks where it is."""
    source = as_source(X, y, sample_weight, offset)
    tunes = isinstance(options.threshold, str)
    if source is None or (isinstance(X, np.memmap) and (tunes or options.device == "cuda")):
        return read_training(options, X, y, sample_weight, offset, penalised)
    if options.device == "cuda":
        raise ValueError("device='cuda' needs X in memory, not a scan or Dask. Leave device out.")
    if tunes:
        raise ValueError(
            f"threshold={options.threshold!r} is tuned on cross-validated scores, which needs the "
            "rows in memory. Tune it on a part of the data, and pass the number."
        )
    return read_blocks(options, source, penalised)


def read_blocks(options: Any, source: RowSource, penalised: bool) -> BlockTraining:
    """Survey the source in one pass, under the options of a `LogisticRegression`."""
    reading = Reading.of(options)
    survey = _survey(source, reading)
    X, y = survey.digest(reading.soft_labels)
    small = read_training(options, X, y, None, None, penalised)
    family = small.likelihood.family.rows(slice(0))
    return _training(
        source, survey, Encoder(reading, source.annotate(small.encoding), small.classes, family)
    )


def reread_blocks(model: Any, source: RowSource, counts: bool) -> BlockTraining:
    """Survey the rows that a model was fitted on, and encode them as it does."""
    reading = Reading(False, False, counts=counts, learns_columns=False)
    survey = _survey(source, reading)
    classes, family = read_family(survey.classes, len(survey.classes), None)
    if not np.array_equal(classes, model.classes_):
        raise ValueError(
            f"y has the classes {classes.tolist()}, but the model {model.classes_.tolist()}."
        )
    return _training(
        source, survey, Encoder(reading, model.encoding_, classes, family.rows(slice(0)))
    )


def _survey(source: RowSource, reading: Reading) -> Survey:
    sample_values = 0 if source.is_remote else source.sample_values
    survey = source.fold(partial(Survey.of, reading, sample_values), Survey.merged)
    if survey is None or not survey.n_rows:
        raise ValueError("The data has no rows of positive weight.")
    return survey


def _training(source: RowSource, survey: Survey, encoder: Encoder) -> BlockTraining:
    census = Census(survey.n_rows, survey.n_stored, survey.n_blocks, survey.class_totals)
    row = outline(survey, encoder.encoding, encoder.family)
    if source.is_remote:
        sample = _held_sample(source, encoder, row, census)
    else:
        sample = _gathered_sample(source, encoder, survey)
    return BlockTraining(
        encoder.encoding,
        encoder.classes,
        likelihood=Summed(source, encoder, row, census, sample),
        encoder=encoder,
        n_absent=survey.n_read - survey.n_rows,
    )


def _gathered_sample(source: RowSource, encoder: Encoder, survey: Survey) -> Likelihood:
    try:
        return encoder.encode(Rows.joined(survey.sample))
    except ValueError:
        source.fold(encoder.refuse_non_finite, max)  # The block at fault can say where it is.
        raise


def _held_sample(
    source: RowSource, encoder: Encoder, row: Likelihood, census: Census
) -> Likelihood | None:
    n_rows = int(sample_rows(source.sample_values, census.n_rows, census.n_stored)) + 1
    if n_rows > _MOST_HELD_SHARE * census.n_rows:
        return None
    held = source.hold(partial(draw_sample, encoder.reading, source.sample_values))
    n_stored = census.n_stored * n_rows // census.n_rows
    return Summed(held, encoder.encode, row, replace(census, n_rows=n_rows, n_stored=n_stored))
