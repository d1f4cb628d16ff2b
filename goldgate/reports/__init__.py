"""What people read: the terminal summary, the report and the dashboard."""
