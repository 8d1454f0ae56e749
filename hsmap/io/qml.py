"""QGIS styles. QGIS loads `x.qml` by itself when it opens `x.tif`."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from hsmap.core.layer import Layer
from hsmap.model.model import Flag

RAMPS = {  # viridis and magma, which read alike in grey and to the colour-blind
    "trait": ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"],
    "uncertainty": ["#fcfdbf", "#fc8961", "#b73779", "#51127c", "#000004"],
}
FLAGS = {
    Flag.PREDICTED: ("#4daf4a", "Predicted"),
    Flag.UNFAMILIAR: ("#e66101", "Unlike the training data"),
    Flag.MASKED: ("#999999", "Masked"),
}


def write_style(path: Path, layer: Layer, stretch: tuple[float, float]) -> None:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", band="1", opacity="1", alphaBand="-1")
    if layer.role == "flags":
        renderer.set("type", "paletted")
        palette = SubElement(renderer, "colorPalette")
        for flag, (colour, meaning) in FLAGS.items():
            SubElement(palette, "paletteEntry", value=str(flag.value), color=colour, alpha="255", label=meaning)
    else:
        low, high = map(repr, stretch)
        renderer.attrib |= {"type": "singlebandpseudocolor", "classificationMin": low, "classificationMax": high}
        shader = SubElement(
            SubElement(renderer, "rastershader"), "colorrampshader",
            colorRampType="INTERPOLATED", classificationMode="1", clip="0", minimumValue=low, maximumValue=high,
        )  # fmt: skip
        colours = RAMPS["trait" if layer.role == "trait" else "uncertainty"]
        for value, colour in zip(np.linspace(*stretch, len(colours)).tolist(), colours, strict=True):
            label = f"{value:.4g} {layer.unit}".strip()
            SubElement(shader, "item", value=repr(value), color=colour, alpha="255", label=label)
        SubElement(
            shader, "rampLegendSettings", useContinuousLegend="1", suffix=f" {layer.unit}".rstrip(), orientation="2"
        )
    indent(root)
    ElementTree(root).write(path, encoding="utf-8")
