import numpy as np
import pytest
import rasterio
import spectral
from affine import Affine
from rasterio.crs import CRS

import hsmap
from tests.makers import TRANSFORM, boxes, braces, envi, geotiff, leaf_spectra

NM = np.array([475, 560, 668, 717, 790.0])
GREENNESS = np.kron(np.random.default_rng(0).random((4, 5)), np.ones((4, 4)))
VALUES = leaf_spectra(NM, GREENNESS).transpose(2, 0, 1).astype("f4")
VALUES[:, 0, 0] = np.nan
GRIDS = [
    (TRANSFORM @ Affine.rotation(-25), "EPSG:32733"),
    (Affine(4e-7, 0, 9.5, 0, -3e-7, 45.25), "EPSG:4326"),
    (TRANSFORM, "EPSG:2154"),
    (Affine.identity(), None),
]


@pytest.mark.parametrize(("transform", "crs"), GRIDS)
@pytest.mark.parametrize("name", ["out.tif", "out.img", "out.bsq"])
def test_layers_come_back_with_their_names_grid_and_gaps(tmp_path, name, transform, crs):
    cube, path = geotiff(tmp_path / "x.tif", VALUES, NM, transform, crs), tmp_path / name
    hsmap.write(hsmap.layers(cube, index=["NDVI", "gr\u00fcn=-1e6*R560"]), path)
    names, expected = ["NDVI", "gr\u00fcn"], [(VALUES[4] - VALUES[2]) / (VALUES[4] + VALUES[2]), -1e6 * VALUES[1]]
    again = hsmap.open_cube(path)
    with rasterio.open(path) as file:
        readings = [
            (again.bands.names, again.grid.transform, again.grid.crs, again.to_xarray()),
            (file.descriptions, file.transform, file.crs, file.read(masked=True).filled(np.nan)),
        ]
        assert file.read_masks(1)[0, :2].tolist() == [0, 255]
    for found_names, found_transform, found_crs, values in readings:
        assert (list(found_names), found_crs or None) == (names, crs and CRS.from_user_input(crs))
        assert (~transform @ found_transform).almost_equals(Affine.identity(), 1e-6)
        np.testing.assert_allclose(values, expected, rtol=1e-5)
    if name != "out.tif":
        image = spectral.envi.open(tmp_path / "out.hdr", path)
        assert image.metadata["band names"] == names
        np.testing.assert_allclose(image.open_memmap(interleave="bsq"), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["out.tif", "out.bip"])
def test_widths_and_bad_bands_come_back(tmp_path, name):
    cube = envi(tmp_path / "x.bil", VALUES, NM, fwhm=braces([32, 27, 14, 12, 57]), bbl="{1, 0, 1, 1, 1}")
    hsmap.write(hsmap.convert(cube), tmp_path / name)
    found = hsmap.info(tmp_path / name)
    assert (found["wavelengths"], found["fwhm"], found["bad_bands"]) == (NM.tolist(), [32, 27, 14, 12, 57], ["560"])


def test_a_five_band_stack_works_wherever_its_bands_suffice(tmp_path):
    cube = geotiff(tmp_path / "x.tif", VALUES, NM)
    corners = {f"p{i}": (i % 5 * 4, i // 5 * 4, i % 5 * 4 + 4, i // 5 * 4 + 4) for i in range(20)}
    plots = hsmap.extract(cube, boxes("plot", **corners), id="plot", mask="vegetation")
    model = hsmap.train(plots.assign(cab=20 + 40 * GREENNESS[::4, ::4].ravel()), "cab", model="ridge")
    found = hsmap.map_trait(cube, model, cell_size="native")["cab"]
    np.testing.assert_allclose(found[1:], 20 + 40 * GREENNESS[1:], atol=1.5)
    with pytest.warns(hsmap.HsmapWarning, match="Skipped.*MTCI"):
        assert {"NDVI", "NDRE", "GNDVI"} <= set(hsmap.layers(cube, index="all"))
    with pytest.raises(hsmap.HsmapError, match=r"MTCI.*754"):
        hsmap.layers(cube, index="MTCI")


def test_every_real_cube_and_certificate_opens(real):
    cubes = {path.name: hsmap.info(path) for path in (real / "cubes").iterdir()}
    assert {cube["bands"] for cube in cubes.values()} == {240, 426, 580}
    assert [name for name, cube in cubes.items() if not cube["crs"] and "kernel" not in name] == []
    levels = [hsmap.read_spectra(path)["800"][0] for path in sorted((real / "panels").iterdir())]
    assert levels == pytest.approx([0.5, 55, 0.06, 0.93], rel=0.2)
