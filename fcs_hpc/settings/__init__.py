"""The settings of a feature construction: their record, their values, and their defaults."""

from fcs_hpc.settings.record import GIVEN, Settings
from fcs_hpc.settings.resolving import resolve_settings, settings_for
from fcs_hpc.settings.values import CHOICES, whole_number

__all__ = ["CHOICES", "GIVEN", "Settings", "resolve_settings", "settings_for", "whole_number"]
