"""Has quality changed, or has the judge? The alarms' sentences, and their chart over time."""
