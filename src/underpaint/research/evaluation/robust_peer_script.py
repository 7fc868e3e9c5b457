"""Run one peer with its default strength. This file runs in the peers' environment, and imports nothing of ours.

python robust_peer_script.py blind-watermark|invisible-watermark embed|extract IMAGE PAYLOAD OUTPUT

For `extract`, only the length of the file PAYLOAD counts.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

_INVISIBLE_WATERMARK_METHOD = "dwtDctSvd"  # its more robust method that takes more than 4 bytes


def embed_payload(peer_name: str, image: np.ndarray, payload: bytes) -> np.ndarray:
    if peer_name == "blind-watermark":
        from blind_watermark import WaterMark

        watermark = WaterMark()
        watermark.read_img(img=image)
        watermark.read_wm(np.unpackbits(np.frombuffer(payload, np.uint8)).astype(bool), mode="bit")
        return np.rint(watermark.embed()).astype(np.uint8)
    from imwatermark import WatermarkEncoder

    return WatermarkEncoder(payload).encode(image, _INVISIBLE_WATERMARK_METHOD)


def extract_payload(peer_name: str, image: np.ndarray, payload_bytes: int) -> bytes:
    if peer_name == "blind-watermark":
        from blind_watermark import WaterMark

        bits = WaterMark().extract(embed_img=image, wm_shape=8 * payload_bytes, mode="bit")
        return np.packbits(bits).tobytes()
    from imwatermark import WatermarkDecoder

    return WatermarkDecoder("bytes", 8 * payload_bytes).decode(image, _INVISIBLE_WATERMARK_METHOD)


def run_peer(peer_name: str, action: str, image_path: str, payload_path: str, output_path: str) -> None:
    image = np.asarray(cv2.imread(image_path))
    payload = Path(payload_path).read_bytes()
    if action == "embed":
        cv2.imwrite(output_path, embed_payload(peer_name, image, payload))
    else:
        Path(output_path).write_bytes(extract_payload(peer_name, image, len(payload)))


if __name__ == "__main__":
    run_peer(*sys.argv[1:])
