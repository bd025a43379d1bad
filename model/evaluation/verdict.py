"""A validation's result, in words."""

from collections.abc import Sequence

from monro.model.evaluation.report import (
    FORECASTERS,
    MIN_EVENT_PATIENTS,
    MIN_EVENTS,
    MIN_PATIENTS,
    Check,
    Horizon,
    Verdict,
)

LEAST_SKILL = 0.01
_SLOPES = (0.9, 1.1)
_DRIFT = 0.03  # between a check's expected and observed shares, below which it hardly matters
_RELATIVE_DRIFT = 0.25  # the same for the overall risk, as a share of the rarer outcome's frequency


def skilful(horizon: Horizon) -> bool:
    return horizon.brier_skill.value >= LEAST_SKILL and horizon.brier_skill.is_above(0)


def unbeaten(horizon: Horizon) -> list[str]:
    """The baselines that the model does not clearly beat."""
    return [name for name, gain in horizon.gain.items() if not gain.is_above(0)]


def list_better_baselines(horizon: Horizon) -> list[str]:
    """Return the baselines whose Brier score is clearly better than the model's."""
    return [name for name, gain in horizon.gain.items() if gain.is_below(0)]


def miscalibration(horizon: Horizon) -> str:
    """Return the faults of the calibration in the large and of the calibration slope; empty if neither is clear."""
    faults, overall, slope = [], horizon.overall, horizon.calibration_slope
    if overall:
        frequency = overall.observed.value
        if departs(overall, min(_DRIFT, _RELATIVE_DRIFT * min(frequency, 1 - frequency))):
            direction = "high" if overall.expected > frequency else "low"
            faults.append(f"too {direction} overall ({overall.expected:.1%} forecast, {frequency:.1%} observed)")
    if slope and slope.value < _SLOPES[0] and slope.is_below(1):
        faults.append("too confident")
    if slope and slope.value > _SLOPES[1] and slope.is_above(1):
        faults.append("too cautious")
    return " and ".join(faults)


def departs(check: Check, tolerance: float = _DRIFT) -> bool:
    seen = check.observed
    is_clear = seen.is_above(check.expected) or seen.is_below(check.expected)
    return is_clear and abs(seen.value - check.expected) > tolerance


def explain_insufficient_data(horizon: Horizon) -> str:
    """Return why the horizon has too few patients or events to be judged; empty if it has enough."""
    if horizon.patients < MIN_PATIENTS:
        subject = "1 patient has" if horizon.patients == 1 else f"{horizon.patients} patients have"
        return f"only {subject} forecasts, and a verdict needs {MIN_PATIENTS}."
    for side, events in (("above", horizon.above), ("not above", horizon.not_above)):
        if events and not events.is_sufficient:
            return (
                f"too few readings are {side} the threshold "
                f"(readings: {events.readings}; patients: {events.patients}). "
                f"A verdict needs {MIN_EVENTS} readings from {MIN_EVENT_PATIENTS} patients."
            )
    return ""


def verdict(horizons: Sequence[Horizon], memory: Sequence[Check], unit: str, alone: bool) -> Verdict:
    """A model of the outcome `alone` is one of the baselines, so it need not beat that one."""
    rivals = {h.horizon: [name for name in unbeaten(h) if not (alone and name == "outcome_alone")] for h in horizons}
    details = [_sentence(horizon, rivals[horizon.horizon], unit) for horizon in horizons]
    judged = [horizon for horizon in horizons if not explain_insufficient_data(horizon)]
    if not judged:
        return Verdict("insufficient", "There are too few patients or events to judge this model.", details)
    losing = [horizon for horizon in judged if "regression" in list_better_baselines(horizon)]
    loss = f" A regression on recent readings forecasts better {_format_horizons(losing, unit)}." if losing else ""
    if not any(map(skilful, judged)):
        why = "Its forecasts are not clearly better than quoting how often each state occurs. Do not rely on them."
        unjudged = [text for horizon, text in zip(horizons, details, strict=True) if horizon not in judged]
        return Verdict("none", f"This model has no forecasting skill on these patients.{loss}", [why, *unjudged])
    if any(map(departs, memory)):
        details.append("How long a state has lasted matters more than the model allows: it is not memoryless.")
    sound = [
        h
        for h in judged
        if skilful(h) and set(rivals[h.horizon]) <= {"regression"} and h not in losing and not miscalibration(h)
    ]
    if not sound:
        return Verdict("mixed", f"This model has some skill, but falls short at every horizon.{loss}", details)
    if any(rivals[horizon.horizon] for horizon in sound):
        beaten = "both simpler baselines" if alone else "the three simple baselines"
    else:
        beaten = "the three other baselines" if alone else "all four baselines"
    headline = f"This model beats {beaten} {_format_horizons(sound, unit)}, with no clear miscalibration.{loss}"
    return Verdict("good" if judged[0] in sound and not losing else "mixed", headline, details)


def _format_horizons(horizons: Sequence[Horizon], unit: str) -> str:
    """Return a phrase such as "2, 6 and 24 hours ahead"."""
    *earlier, last = (f"{horizon.horizon:g}" for horizon in horizons)
    times = " and ".join(filter(None, [", ".join(earlier), last]))
    return f"{times} {unit.removesuffix('s') if times == '1' else unit} ahead"


def _sentence(horizon: Horizon, rivals: list[str], unit: str) -> str:
    opening = f"{_format_horizons([horizon], unit)},"
    if reason := explain_insufficient_data(horizon):
        return f"{opening} {reason}"
    if not skilful(horizon):
        return f"{opening} it has no clear skill over the overall frequency."
    text = f"{opening} its error is {horizon.brier_skill.value:.0%} less than that of the overall frequency."
    better = list_better_baselines(horizon)
    if named := [f"“{FORECASTERS[name].lower()}”" for name in better]:
        text += f" It loses to {' and '.join(named)}."
    if named := [f"“{FORECASTERS[name].lower()}”" for name in rivals if name not in better]:
        text += f" It does not clearly beat {' or '.join(named)}."
    return text + (f" Its probabilities are {fault}." if (fault := miscalibration(horizon)) else "")
