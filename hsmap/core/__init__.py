"""Values with no I/O: bands, grids, cubes, calibrations and statistics."""
