"""From lowered nodes to the groups that each run as one problem."""
