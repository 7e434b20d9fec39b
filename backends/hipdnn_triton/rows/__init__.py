"""Row regions: several reductions over the same rows, with the maps between and after them."""
