"""Grades cervical biopsies by how far high-grade change rises through the epithelium."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.version import __version__

if sys.platform == "win32":
    # Numba and ONNX Runtime need MSVCP140.dll, which a locked-down PC may lack. This makes its copy findable.
    import msvc_runtime

if TYPE_CHECKING:
    from cervipath.cytology.model import load_detector
    from cervipath.domain.assessment import Grade
    from cervipath.domain.region import Region
    from cervipath.domain.tissue import Tissue
    from cervipath.grading.rule import grade_label_map
    from cervipath.patches.model import load_patch_model
    from cervipath.reports.grades.loading import load_results
    from cervipath.slides.inputs import find_inputs
    from cervipath.slides.opening import open_slide
    from cervipath.slides.pixel_size import ForcedPixelSize
    from cervipath.slides.project import open_project
    from cervipath.workflows.auditing import audit
    from cervipath.workflows.calibrating import calibrate
    from cervipath.workflows.cohort import grade_cohort, measure_cohort
    from cervipath.workflows.cross_validation import cross_validate
    from cervipath.workflows.cytology.detecting import detect_cell_cohort, detect_cells
    from cervipath.workflows.cytology.evaluating import evaluate_detector
    from cervipath.workflows.cytology.preparing import prepare_cytology
    from cervipath.workflows.cytology.training import train_detector
    from cervipath.workflows.evaluating import evaluate
    from cervipath.workflows.fusion.fusing import fuse, learner_for
    from cervipath.workflows.grading import grade_slide
    from cervipath.workflows.measuring import measure_slide
    from cervipath.workflows.outlines import grade_outlines
    from cervipath.workflows.patches.evaluating import evaluate_patch_model
    from cervipath.workflows.patches.exporting import export_patch_model
    from cervipath.workflows.patches.extracting import extract_patches
    from cervipath.workflows.patches.predicting import predict_patch_cohort, predict_patches
    from cervipath.workflows.patches.training import pretrain_patch_model, train_patch_model
    from cervipath.workflows.segmenting import segment_slide
    from cervipath.workflows.tissue_models import load_classifier
    from cervipath.workflows.training import train_classifier

# Each name is imported on first use, so that `cervipath --help` loads no numerical library.
_MODULES = {
    "ForcedPixelSize": "slides.pixel_size",
    "Grade": "domain.assessment",
    "Region": "domain.region",
    "Tissue": "domain.tissue",
    "audit": "workflows.auditing",
    "calibrate": "workflows.calibrating",
    "cross_validate": "workflows.cross_validation",
    "detect_cell_cohort": "workflows.cytology.detecting",
    "detect_cells": "workflows.cytology.detecting",
    "evaluate": "workflows.evaluating",
    "evaluate_detector": "workflows.cytology.evaluating",
    "evaluate_patch_model": "workflows.patches.evaluating",
    "export_patch_model": "workflows.patches.exporting",
    "extract_patches": "workflows.patches.extracting",
    "find_inputs": "slides.inputs",
    "fuse": "workflows.fusion.fusing",
    "grade_cohort": "workflows.cohort",
    "grade_label_map": "grading.rule",
    "grade_outlines": "workflows.outlines",
    "grade_slide": "workflows.grading",
    "learner_for": "workflows.fusion.fusing",
    "load_classifier": "workflows.tissue_models",
    "load_detector": "cytology.model",
    "load_patch_model": "patches.model",
    "load_results": "reports.grades.loading",
    "measure_cohort": "workflows.cohort",
    "measure_slide": "workflows.measuring",
    "open_project": "slides.project",
    "open_slide": "slides.opening",
    "predict_patch_cohort": "workflows.patches.predicting",
    "predict_patches": "workflows.patches.predicting",
    "prepare_cytology": "workflows.cytology.preparing",
    "pretrain_patch_model": "workflows.patches.training",
    "segment_slide": "workflows.segmenting",
    "train_classifier": "workflows.training",
    "train_detector": "workflows.cytology.training",
    "train_patch_model": "workflows.patches.training",
}
__all__ = ["CervipathError", "CervipathWarning", "__version__"]
# `import *` and `help` fetch every listed name, and these need an extra.
_NEED_TORCH = {
    "evaluate_patch_model",
    "export_patch_model",
    "pretrain_patch_model",
    "train_detector",
    "train_patch_model",
}
__all__ += [name for name in _MODULES if name not in _NEED_TORCH]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cervipath' has no attribute {name!r}")
    return getattr(import_module(f"cervipath.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
