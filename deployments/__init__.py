"""Schedules, triggers and the serve process."""
