"""Model judges and their calibration."""
