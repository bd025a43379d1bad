import subprocess
import sys
from pathlib import Path

from monro.model.editing import edges
from monro.model.editing.structure import STRONG, suggestions
from monro.model.files.load import load_model
from monro.model.files.study_file import builtin_study
from monro.model.learning.preview import preview
from monro.model.learning.resurvey import cohort_statistics
from monro.model.learning.train import train
from monro.model.records.long_table import read_observations
from monro.model.settings import Settings

COHORT = Path(__file__).parents[3] / "benchmarks" / "ground_truth" / "cohort.py"


def test_removing_a_true_edge_is_worse_and_it_is_suggested_back(tmp_path):
    subprocess.run([sys.executable, COHORT, tmp_path, "--patients", "200"], check=True)
    study = builtin_study().with_edges(load_model(tmp_path / "truth.csv", "hours").study.graph.present)
    observations = read_observations([tmp_path / "observations.csv"], study)
    model = train(study, observations, Settings(graph="keep", tendency="off"))
    statistics = cohort_statistics(model, observations)
    for edge in [("TILMannitolDose", "HVICP"), ("HVICP", "TILSedation")]:
        edited = edges.remove(model.study, edge)
        found = preview(model, statistics, edited)
        assert found.log_bayes_factor < -STRONG
        assert suggestions(edited, {(e.parent, e.child): e.log_bayes_factor for e in found.edges}, 1) == [edge]
