"""The production loop: traces in, canary verdicts, failures turned into cases."""
