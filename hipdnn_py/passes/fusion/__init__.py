"""From a function of the IR to the groups of operations that each run as one problem."""
