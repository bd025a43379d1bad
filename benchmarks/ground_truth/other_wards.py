#!/usr/bin/env python3
"""Three synthetic physiologies that differ from `ward.py`'s in structure, and write the same files.

    linear     Additive ICP with a daily cycle. Sedation sets in over hours. The charted value triggers the therapies.
    plateau    Plateau waves, artefacts in 1% of readings, and a dose whose effect peaks an hour after the infusion.
    tolerance  Effects that grow with ICP, tolerance to sedation with a rebound, and a skewed patient offset.

In each, `Osmotherapy` is a 20-minute infusion and `Inert` has no effect.

    other_wards.py generate run --physiology plateau --record chart
    monro train run/observations.csv --study run/study.toml --out run/model.json
    ward.py predict run run/model.json && ward.py score run run/predictions.csv
"""

import argparse
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from ward import INFUSION_STEPS, MAX_STAY_HOURS, RECORD_TYPES, STEPS_PER_HOUR, Cohort, generate_dataset

CHART_STEPS = 2 * STEPS_PER_HOUR


def advance_lag(value: np.ndarray, target: np.ndarray | float, decay_hours: np.ndarray | float) -> np.ndarray:
    """Advance d value / dt = (target - value) / decay_hours by one step."""
    return target + (value - target) * np.exp(-1 / (decay_hours * STEPS_PER_HOUR))


def advance_noise(value: np.ndarray, sd: float, decay_hours: float, rng: np.random.Generator) -> np.ndarray:
    """Advance an Ornstein-Uhlenbeck process with stationary standard deviation `sd` by one step."""
    innovation_sd = sd * np.sqrt(-np.expm1(-2 / (decay_hours * STEPS_PER_HOUR)))
    return advance_lag(value, 0, decay_hours) + rng.normal(0, innovation_sd, len(value))


def compute_logistic(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


class Ward(ABC):
    """A `ward.Simulator`. `latent` has shape [patient, column], and `therapy_on` [patient, therapy]."""

    reading_sd: float
    sedated_share: float  # at admission
    discharge_mmhg: float  # monitoring can end once the daily mean of the charted values is below this

    @abstractmethod
    def sample_admission(self, is_sedated: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `latent` at time 0."""

    @abstractmethod
    def advance_state(self, latent: np.ndarray, therapy_on: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return `latent` one step later. The draws from `rng` do not depend on `therapy_on`."""

    @abstractmethod
    def compute_icp(self, latent: np.ndarray, hours: np.ndarray | float) -> np.ndarray: ...

    @abstractmethod
    def compute_therapy_rates(self, icp: np.ndarray, charted: np.ndarray, chart_age_hours: float) -> tuple[list, list]:
        """Return the start rates and the stop rates per hour, one for each therapy. An infusion stops by the clock."""

    def sample_readings(self, latent: np.ndarray, hours: np.ndarray | float, rng: np.random.Generator) -> np.ndarray:
        return np.round(rng.normal(self.compute_icp(latent, hours), self.reading_sd))

    def simulate_cohort(self, patient_count: int, rng: np.random.Generator) -> Cohort:
        therapy_on = np.zeros((patient_count, 3), bool)
        therapy_on[:, 0] = rng.random(patient_count) < self.sedated_share
        latent, infusion_steps = self.sample_admission(therapy_on[:, 0], rng), np.zeros(patient_count, int)
        latents, therapies, readings = [], [], []
        for step in range(MAX_STAY_HOURS * STEPS_PER_HOUR + 1):
            hours, chart_age = step / STEPS_PER_HOUR, step % CHART_STEPS
            latents.append(latent)
            therapies.append(therapy_on)
            readings.append(self.sample_readings(latent, hours, rng))
            rates = self.compute_therapy_rates(
                self.compute_icp(latent, hours), readings[step - chart_age], chart_age / STEPS_PER_HOUR
            )
            start_rates, stop_rates = (np.column_stack(np.broadcast_arrays(*columns)) for columns in rates)
            toggles = rng.exponential(STEPS_PER_HOUR, therapy_on.shape) < np.where(therapy_on, stop_rates, start_rates)
            infusion_steps = np.where(therapy_on[:, 1], infusion_steps + 1, 0)
            toggles[:, 1] |= infusion_steps == INFUSION_STEPS
            latent, therapy_on = self.advance_state(latent, therapy_on, rng), therapy_on ^ toggles
        all_readings = np.array(readings)
        return Cohort(np.array(latents), np.array(therapies), all_readings, self.sample_last_steps(all_readings, rng))

    def sample_last_steps(self, readings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """End monitoring at a charted reading from the third day on, with probability 0.04 after a day of low ICP."""
        charted, day_length = readings[::CHART_STEPS], 24 * STEPS_PER_HOUR // CHART_STEPS
        daily_means = np.lib.stride_tricks.sliding_window_view(charted, day_length, axis=0).mean(-1)[day_length + 1 :]
        is_discharged = (daily_means < self.discharge_mmhg) & (rng.random(daily_means.shape) < 0.04)
        is_discharged[-1] = True
        return (2 * day_length + is_discharged.argmax(0)) * CHART_STEPS


class LinearWard(Ward):
    """ICP = offset + drift + fluctuation + daily cycle - 4.5 sedation - dose, all in mmHg."""

    reading_sd, sedated_share, discharge_mmhg = 1.2, 0.4, 15

    def sample_admission(self, is_sedated, rng):
        offset, drift, fluctuation = rng.normal([17, 0, 0], [3.5, 3.2, 2.2], (len(is_sedated), 3)).T
        phase = rng.uniform(0, 24, len(is_sedated))
        return np.c_[offset, drift, fluctuation, phase, is_sedated, is_sedated, np.zeros(len(is_sedated))]

    def advance_state(self, latent, therapy_on, rng):
        offset, drift, fluctuation, phase, plasma, sedation, dose = latent.T
        return np.c_[
            offset,
            advance_noise(drift, 3.2, 18, rng),
            advance_noise(fluctuation, 2.2, 1.2, rng),
            phase,
            advance_lag(plasma, therapy_on[:, 0], 1.5),
            advance_lag(sedation, plasma, 2),
            advance_lag(dose, 0, 3.5) + therapy_on[:, 1] * 5 / INFUSION_STEPS,
        ]

    def compute_icp(self, latent, hours):
        offset, drift, fluctuation, phase, _, sedation, dose = latent.T
        return offset + drift + fluctuation + np.sin(2 * np.pi * (hours + phase) / 24) - 4.5 * sedation - dose

    def compute_therapy_rates(self, icp, charted, chart_age_hours):
        response = (charted > 20) * (1.0 if chart_age_hours < 0.5 else 0.05)  # mostly within 30 minutes of the reading
        start_rates = [0.008 + 0.6 * response, 0.003 + 0.6 * response * (charted > 22), 0.004 + 0.5 * response]
        return start_rates, [np.where(charted < 15, 0.08, 0.01), 0, 0.2]


class PlateauWard(Ward):
    """ICP = 15 exp(volume) + wave. Waves start more often at a high volume, and half as often under sedation."""

    reading_sd, sedated_share, discharge_mmhg = 0.8, 0.7, 16
    artefact_share = 0.01

    def sample_admission(self, is_sedated, rng):
        offset, slow, fast = rng.normal(0, [0.22, 0.2, 0.1], (len(is_sedated), 3)).T
        return np.c_[offset, slow, fast, is_sedated, np.zeros((len(is_sedated), 4))]

    def advance_state(self, latent, therapy_on, rng):
        offset, slow, fast, sedation, plasma, dose, wave_height, wave = latent.T
        onset_rate = 0.25 * compute_logistic((self.compute_baseline(latent) - 17) / 3) * (1 - 0.5 * sedation)
        is_toggled = rng.exponential(STEPS_PER_HOUR, len(latent)) < np.where(wave_height > 0, 2.5, onset_rate)
        toggled_height = np.where(wave_height > 0, 0, rng.uniform(12, 30, len(latent)))
        return np.c_[
            offset,
            advance_noise(slow, 0.2, 12, rng),
            advance_noise(fast, 0.1, 0.5, rng),
            advance_lag(sedation, therapy_on[:, 0], 0.25),
            advance_lag(plasma, 0, 0.7) + therapy_on[:, 1] / INFUSION_STEPS,
            advance_lag(dose, plasma, 2.2),  # one infusion peaks at 0.2, an hour after it ends
            np.where(is_toggled, toggled_height, wave_height),
            advance_lag(wave, wave_height, 0.07),
        ]

    def compute_baseline(self, latent: np.ndarray) -> np.ndarray:
        offset, slow, fast, sedation, _, dose, _, _ = latent.T
        return 15 * np.exp(offset + slow + fast - 0.12 * sedation - 1.6 * dose)

    def compute_icp(self, latent, hours):
        return self.compute_baseline(latent) + latent[:, -1]

    def sample_readings(self, latent, hours, rng):
        readings = super().sample_readings(latent, hours, rng)
        is_zeroed = rng.random(len(readings)) < 0.4  # the transducer is open to air; otherwise it is being flushed
        artefacts = np.where(is_zeroed, 0, rng.integers(30, 90, len(readings)))
        return np.where(rng.random(len(readings)) < self.artefact_share, artefacts, readings)

    def compute_therapy_rates(self, icp, charted, chart_age_hours):
        urgency = compute_logistic((icp - 24) / 2.5)
        return [0.01 + 0.3 * urgency, 0.4 * urgency, 0.003 + 0.25 * urgency], [0.06 * (1 - urgency), 0, 0.4]


class ToleranceWard(Ward):
    """Therapies remove a share of the ICP above 10 mmHg. Tolerance erodes sedation's share, and outlasts it."""

    reading_sd, sedated_share, discharge_mmhg = 1.0, 0.5, 14

    def sample_admission(self, is_sedated, rng):
        offset = 7 + rng.gamma(2.5, 3, len(is_sedated))
        slow, fast = rng.normal(0, [0.22, 0.14], (len(is_sedated), 2)).T
        return np.c_[offset, slow, fast, is_sedated, np.zeros((len(is_sedated), 2))]

    def advance_state(self, latent, therapy_on, rng):
        offset, slow, fast, sedation, tolerance, dose = latent.T
        return np.c_[
            offset,
            advance_noise(slow, 0.22, 6, rng),
            advance_noise(fast, 0.14, 0.2, rng),
            advance_lag(sedation, therapy_on[:, 0], np.where(therapy_on[:, 0], 0.4, 1.5)),
            advance_lag(tolerance, sedation, np.where(sedation > tolerance, 36, 8)),
            advance_lag(dose, 0, 2) + therapy_on[:, 1] / INFUSION_STEPS,
        ]

    def compute_icp(self, latent, hours):
        offset, slow, fast, sedation, tolerance, dose = latent.T
        untreated = offset * np.exp(slow + fast)
        excess = 2 * np.logaddexp(0, (untreated - 10) / 2)
        return untreated + excess * np.expm1(-0.5 * sedation + 0.3 * tolerance - 0.8 * dose)

    def compute_therapy_rates(self, icp, charted, chart_age_hours):
        excess = np.clip((icp - 18) / 10, 0, 1.5)
        return [0.012 + 0.2 * excess, 0.3 * excess**2, 0.005 + 0.15 * excess], [0.06 * (icp < 18), 0, 0.15]


PHYSIOLOGIES = {"linear": LinearWard(), "plateau": PlateauWard(), "tolerance": ToleranceWard()}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    generate = parser.add_subparsers(required=True).add_parser("generate")
    generate.add_argument("directory", type=Path)
    generate.add_argument("--physiology", choices=PHYSIOLOGIES, required=True)
    generate.add_argument("--record", choices=RECORD_TYPES, default="chart")
    generate.add_argument("--patients", type=int, default=1000)
    generate.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    generate_dataset(
        options.directory, options.record, options.patients, options.seed, PHYSIOLOGIES[options.physiology]
    )
