"""Field spectrometer files, laid out as the vendors' software writes them."""

import struct

import numpy as np

NM = np.arange(400.0, 901, 10)
WHITE = 2000 + 10 * NM


def asd(reflectance, version=b"as7", kind=1, dtype="<f8", referenced=True):
    header = bytearray(version.ljust(484, b"\0"))
    header[186], header[199] = kind, {"<f4": 0, "<f8": 2}[dtype]
    header[191:199], header[204:206] = struct.pack("<ff", 400, 10), struct.pack("<H", len(NM))
    if version == b"ASD":
        return bytes(header) + reflectance.astype(dtype).tobytes()
    between = struct.pack("<hddH", -referenced, 0, 0, 4) + b"note"
    return bytes(header) + (reflectance * WHITE).astype(dtype).tobytes() + between + WHITE.astype(dtype).tobytes()


def svc(reflectance, nm=NM):
    rows = [f"{w:.1f}  900.00  {900 * r:.2f}  {100 * r:.4f}\r\n" for w, r in zip(nm, reflectance, strict=True)]
    head = "/*** Spectra Vista SIG Data ***/\r\nname= x.sig\r\nexternal data mask= 0\r\ndata= \r\n"
    return (head + "".join(rows)).encode()


def sed(columns):
    rows = ["\t".join(f" {value:.6E}" for value in row) for row in zip(*columns.values(), strict=True)]
    head = ["Comment: ", "Version: 2.3", f"Channels: {len(rows)}", "Data:", "\t".join(columns)]
    return "\n".join(head + rows).encode()
