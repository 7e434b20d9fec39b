"""Running machine code through the GPU's driver alone, with no backend and no C compiler."""
