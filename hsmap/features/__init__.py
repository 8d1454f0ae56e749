"""What is computed from spectra: indices, texture, components, transforms and the recipe."""
