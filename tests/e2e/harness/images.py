"""The headers of image files, which are all that agentd reads of them."""
import struct


def png(width=2, height=3, padding=b""):
    return (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
            + b"\x08\x02\0\0\0" + padding)


def jpeg(width=2, height=3):
    """Progressive, with a thumbnail's frame inside its Exif segment."""
    def frame(marker, height, width):
        return b"\xff" + marker + struct.pack(">HBHHB", 8, 8, height, width, 0)
    exif = b"Exif\0\0" + frame(b"\xc0", 1, 1)
    return (b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
            + b"\xff\xc4\0\2" + frame(b"\xc2", height, width))


def gif(width=2, height=3):
    return b"GIF89a" + struct.pack("<HH", width, height)


def webp(width=2, height=3):
    return (b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0\x2f"
            + struct.pack("<I", width - 1 | height - 1 << 14))
